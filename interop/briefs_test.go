package interop

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/inbound/brief"
	"github.com/switchboard/switchboard/internal/inbound/source"
	"github.com/switchboard/switchboard/test/testbed"
)

var conversations = []string{
	"pull_request", "issues", "issue_comment", "commit_comment", "pull_request_review", "pull_request_review_comment", "pull_request_review_thread",
}

// needed is what people wrote, who they are, where it is and what to check out.
var needed = strings.Fields(`issue.title issue.body pull_request.title pull_request.body comment.body review.body thread.comments.#.body
	action sender.login issue.user.login pull_request.user.login comment.user.login review.user.login review.state
	repository.full_name issue.number pull_request.number comment.path comment.line comment.diff_hunk
	repository.clone_url pull_request.head.ref pull_request.head.sha pull_request.head.repo.clone_url pull_request.base.ref`)

func TestTheMedianClaimIsATenthOfItsPayload(t *testing.T) {
	const report = "%s: %d claims, median %.0f bytes, %.1f%% of the payload, or %.1f%% without history"
	in := open(t, "github", "", testbed.Monday)
	in.endpoint.Owner.Do("PATCH /endpoints/"+in.endpoint.Slug, testbed.J{"max_subject_claims_per_hour": 0}).OK()
	// Most examples share a subject, so nearly every claim has a full history. first is as if it had none.
	var ratios, sizes, first []float64
	for _, event := range githubExamples(t) {
		kind := event.Get("name").Str
		if !slices.Contains(conversations, kind) {
			continue
		}
		before := len(ratios)
		for _, example := range event.Get("examples").Array() {
			body := example.Get("@ugly").Raw // as GitHub sends it
			id := in.send(delivery{body, testbed.GitHub(in.secret, kind, []byte(body))}).OK().Str("todos.0.id")
			claim := in.agent.Call("claim_next", nil).Has(testbed.J{"todo.id": id, "todo.payload_truncated": true, "todo.brief_cut": nil})
			for _, path := range needed {
				claim.Has(testbed.J{"todo.brief." + path: example.Get(path).Value()})
			}
			for _, unwanted := range []string{"api.github.com", "avatar", "node_id", `"labels"`} {
				if strings.Contains(claim.Get("todo.brief").Raw, unwanted) {
					t.Errorf("%s is in %s", unwanted, claim.Raw)
				}
			}
			ratios, sizes = append(ratios, float64(len(claim.Raw))/float64(len(body))), append(sizes, float64(len(claim.Raw)))
			bare := strings.Replace(claim.Raw, `"history":`+claim.Get("history").Raw+",", "", 1)
			first = append(first, float64(len(bare))/float64(len(body)))
			in.agent.Call("complete", testbed.J{"id": id, "lease_token": claim.Str("lease_token"), "summary": "Looked at it, and replied."}).OK()
		}
		t.Logf(report, kind, len(ratios)-before, median(sizes[before:]), 100*median(ratios[before:]), 100*median(first[before:]))
	}
	t.Logf(report, "all", len(ratios), median(sizes), 100*median(ratios), 100*median(first))
	if len(ratios) != 84 || median(ratios) > 0.1 {
		t.Errorf("the median of %d claims is %.1f%% of its payload", len(ratios), 100*median(ratios))
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func BenchmarkBriefOfAPullRequest(b *testing.B) {
	examples := githubExamples(b)
	event := examples[slices.IndexFunc(examples, func(e gjson.Result) bool { return e.Get("name").Str == "pull_request" })]
	payload := []byte(event.Get(`examples.#(action=="opened")|@ugly`).Raw)
	b.SetBytes(int64(len(payload)))
	b.ReportAllocs()
	for b.Loop() {
		source.Brief("github", payload, brief.MaxSize)
	}
}
