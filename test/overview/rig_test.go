// Package overview_test checks what answers "what happened?": the overview, timelines and search.
package overview_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/test/testbed"
)

type J = testbed.J

type site struct{ *testbed.Site }

func each(t *testing.T, test func(*testing.T, site)) {
	t.Helper()
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) { test(t, site{s}) })
}

func (s site) get(path string) testbed.Answer {
	s.T.Helper()
	return s.Owner.Do("GET "+path, nil).OK()
}

// lists checks the strings at a path of an answer.
func (s site) lists(a testbed.Answer, path string, want ...string) {
	s.T.Helper()
	var got []string
	for _, item := range a.Get(path).Array() {
		got = append(got, item.String())
	}
	if !slices.Equal(got, want) {
		s.T.Errorf("%s:\n got %s\nwant %s", path, strings.Join(got, "\n     "), strings.Join(want, "\n     "))
	}
}

// github makes a webhook that trusts ann.
func (s site) github() testbed.Answer {
	s.T.Helper()
	return s.Do("POST /webhooks", J{"source_type": "github", "target_queue": "inbox", "trusted_actors": J{"logins": []string{"ann"}}}).OK()
}

// deliver returns the id of the event.
func (s site) deliver(webhook testbed.Answer, title, sender, author string) string {
	s.T.Helper()
	body := fmt.Appendf(nil, `{"action":"opened","repository":{"full_name":"acme/app"},"issue":{"number":1,"title":%q,"user":{"login":%q}},"sender":{"login":%q}}`, title, author, sender)
	s.Advance(time.Millisecond)
	testbed.Send(s.T, http.MethodPost, webhook.Str("ingest_url"), body, testbed.GitHub(webhook.Str("signing_secret"), "issues", body)...).OK()
	return s.get("/events?limit=1&webhook_id=" + webhook.Str("id")).Str("events.0.id")
}

func (s site) kill(todo string) {
	s.T.Helper()
	s.Owner.Do("POST /todos/"+todo+"/claim", J{"claimant": "me"}).OK()
	s.Owner.Do("POST /todos/"+todo+"/fail", J{"retry": false, "summary": "no", "result": J{"code": 7}}).OK()
}

// flood copies a todo n times, a microsecond apart from now on. The API would take too long.
func (s site) flood(todo string, n int) {
	s.T.Helper()
	err := s.DB.Tx(s.T.Context(), func(tx *db.Tx) error {
		for i := range n {
			at := db.Now(s.Clock).Add(time.Duration(i+1) * time.Microsecond)
			tx.Exec(`INSERT INTO todos (id, owner_id, endpoint_id, event_id, queue, state, source, kind, title, trust, work_order, topic, payload_size, created_at, ready_at)
				SELECT $2, owner_id, endpoint_id, event_id, queue, state, source, kind, 'hay', trust, work_order, topic, payload_size, $3, $3 FROM todos WHERE id = $1`,
				todo, id.New("td", at), at)
		}
		return nil
	})
	if err != nil {
		s.T.Fatal(err)
	}
}
