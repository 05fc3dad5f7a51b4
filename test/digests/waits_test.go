package digests_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestWaitingWorkIsOpenAndACappedSubjectNeedsAttention(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		e := r.endpoint
		e.Push(J{"not_before": "2099-01-01T00:00:00Z"})
		calm := r.preview().Raw
		says(t, calm, "inbox: 0 pending · 0 claimed · 1 waiting")
		omits(t, calm, "needs attention", "Capped")

		r.do("PATCH /endpoints/"+e.Slug, J{"max_subject_claims_per_hour": 1})
		webhook := r.do("POST /endpoints/"+e.Slug+"/webhooks", J{"source_type": "github", "target_queue": "inbox", "trusted_actors": J{"allow_all": true}})
		body := testbed.Bytes(J{"action": "opened", "sender": J{"login": "bot"}, "repository": J{"full_name": "acme/app"}, "issue": J{"number": 1}}, true)
		id := testbed.Send(t, http.MethodPost, e.Owner.URL+strings.TrimPrefix(webhook.Str("ingest_url"), board), body,
			testbed.GitHub(webhook.Str("signing_secret"), "issues", body)...).OK().Str("todos.0.id")
		r.do("POST /todos/"+id+"/complete", r.claim(id, time.Minute))
		says(t, r.preview().Raw, "1 needs attention", "Capped subjects: 1 on "+e.Slug)
	})
}
