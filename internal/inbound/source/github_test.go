package source

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestGitHubsPublishedSignature(t *testing.T) {
	const (
		secret = "It's a Secret to Everybody"
		body   = "Hello, World!"
		digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	)
	if err := github.CheckSecret(secret); err != nil {
		t.Error(err)
	}
	for _, c := range []struct{ header, secret, body, want string }{
		{"sha256=" + digest, secret, body, ""},
		{"sha256=" + digest, secret, body + "\n", "does not match"},
		{"sha256=" + digest, secret + "!", body, "does not match"},
		{"sha256=" + digest, "", body, "no signing secret"},
		{"sha256=" + digest[:62], secret, body, "64 hex digits"},
		{digest, secret, body, "64 hex digits"},
		{"", secret, body, "missing"},
	} {
		_, err := github.Verify(headers("X-Hub-Signature-256", c.header), c.secret, time.Time{}, []byte(c.body))
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func describeEvent(event, members string) Facts {
	payload := `{` + members + `,"repository":{"full_name":"acme/api","default_branch":"main"},"sender":{"login":"ann"}}`
	return github.Describe(headers("X-GitHub-Event", event, "X-GitHub-Delivery", "d1"), []byte(payload))
}

func TestGitHubTitles(t *testing.T) {
	const pr = `"pull_request":{"number":482,"title":"Fix the retry loop"}`
	for _, c := range []struct{ event, members, want string }{
		{"pull_request", `"action":"opened",` + pr, "PR #482 opened in acme/api: Fix the retry loop"},
		{"pull_request", `"action":"ready_for_review",` + pr, "PR #482 ready for review in acme/api: Fix the retry loop"},
		{"pull_request", `"action":"closed",` + pr, "PR #482 closed in acme/api: Fix the retry loop"},
		{"pull_request", `"action":"closed","pull_request":{"number":1,"title":"T","merged":true}`, "PR #1 merged in acme/api: T"},
		{"pull_request_review", `"action":"submitted","review":{"state":"approved"},` + pr, "PR #482 approved by ann in acme/api: Fix the retry loop"},
		{"issues", `"action":"labeled","issue":{"number":7,"title":"A\nB"},"label":{"name":"bug"}`, "Issue #7 labeled bug in acme/api: A B"},
		{"issue_comment", `"action":"created","issue":{"number":7,"title":"T","pull_request":{}}`, "Comment by ann on PR #7 in acme/api: T"},
		{"discussion_comment", `"action":"edited","discussion":{"number":3,"title":"T"}`, "Comment edited by ann on Discussion #3 in acme/api: T"},
		{"push", `"ref":"refs/heads/main","head_commit":{"message":"Subject\n\nBody"}`, "Push to main in acme/api: Subject"},
		{"push", `"ref":"refs/tags/v1","deleted":true,"head_commit":null`, "Push deleted tag v1 in acme/api"},
		{"create", `"ref":"fix","ref_type":"branch"`, "Branch fix created in acme/api"},
		{"release", `"action":"published","release":{"tag_name":"v2","name":"Two"}`, "Release v2 published in acme/api: Two"},
		{"workflow_run", `"action":"completed","workflow_run":{"name":"CI","head_branch":"main","conclusion":"failure"}`, "Workflow run completed (failure) on main in acme/api: CI"},
		{"workflow_run", `"action":"requested","workflow_run":{"event":"pull_request","name":"Theirs","head_branch":"fix"},"workflow":{"name":"CI"}`, "Workflow run requested on fix in acme/api: CI"},
		{"workflow_job", `"action":"queued","workflow_job":{"id":7,"name":"Theirs","head_branch":"theirs"}`, "Workflow job queued in acme/api: job 7"},
		{"workflow_job", `"action":"queued","workflow_job":{"id":7,"name":"Theirs","head_branch":"main"}`, "Workflow job queued on main in acme/api: job 7"},
		{"check_run", `"action":"created","check_run":{"name":"Theirs","app":{"name":"CI"},"check_suite":{"head_branch":"theirs"}}`, "Check run created in acme/api: CI"},
		{"check_run", `"action":"created","check_run":{"name":"lint","check_suite":{"head_branch":"fix","pull_requests":[{}]}}`, "Check run created on fix in acme/api: lint"},
		{"new_thing", `"action":"spun_up","new_thing":{"name":"N"}`, "New thing spun up in acme/api: N"},
		{"ping", `"zen":"z"`, "Ping in acme/api"},
	} {
		f := describeEvent(c.event, c.members)
		if f.Title != c.want || f.Kind != c.event || f.DeliveryID != "d1" || f.Sender != "ann" || f.Handshake != (c.event == "ping") {
			t.Errorf("got %+v, want the title %q", f, c.want)
		}
	}
}

func TestAStrangersTextIsUntrustedWhereverItIsEmbedded(t *testing.T) {
	shapes := []string{
		`"thread":{"comments":[{"user":{"login":"ann"}},{"user":%s}]}`,
		`"changes":{"old_issue":{"user":%s}}`,
		`"changes":{"new_discussion":{"user":%s}}`,
		`"issue":{"user":{"login":"ann"},"pinned_comment":{"user":%s}}`,
		`"release":{"author":%s}`,
		`"repository_advisory":{"author":%s}`,
		`"forkee":{"owner":%s}`,
		`"workflow_run":{"actor":%s,"triggering_actor":{"login":"ann"}}`,
	}
	for _, key := range []string{"comment", "review", "pull_request", "issue", "discussion", "answer", "sub_issue", "parent_issue"} {
		shapes = append(shapes, `"`+key+`":{"body":"\"user\":{\"login\":\"ann\"}","assignee":{"login":"ann"},"user":%s}`)
	}
	both := &TrustedActors{Logins: []string{"ann"}, Match: "both"}
	senderOnly := &TrustedActors{Logins: []string{"ann"}, Match: "sender"}
	for _, shape := range shapes {
		for user, want := range map[string]bool{
			`{"login":"Ann"}`: true, `{"login":"eve"}`: false, `{"login":"an\u0000n"}`: false, `{}`: false, `null`: false,
		} {
			members := fmt.Sprintf(shape, user)
			if f := describeEvent("any", members); both.Allows(f) != want || !senderOnly.Allows(f) {
				t.Errorf("%s: authors %q", members, f.Authors)
			}
		}
	}
}

func TestGitHubAuthors(t *testing.T) {
	for members, want := range map[string][]string{
		`"issue":{"title":"nobody's"}`:                                    {""},
		`"workflow_run":null,"changes":{"title":{"from":"x"}}`:            nil,
		`"issue":{"user":{"login":"a"}},"comment":{"user":{"login":"a"}}`: {"a"},
		`"commits":[{"author":{"username":"a"}},{"author":{"name":"B"}}]`: {"a"},
	} {
		if got := describeEvent("any", members).Authors; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", members, got, want)
		}
	}

	var comments []string
	for i := range 3 * maxAuthors {
		comments = append(comments, fmt.Sprintf(`{"user":{"login":"u%d"}}`, i))
	}
	got := describeEvent("any", `"thread":{"comments":[`+strings.Join(comments, ",")+`]}`).Authors
	if len(got) != maxAuthors+1 || got[maxAuthors] != unknownAuthor {
		t.Errorf("a crowd gave %d authors, the last %q", len(got), got[len(got)-1])
	}
}

// pullRequestPayload is about 7 KB in GitHub's layout: mostly links, and the sender last.
func pullRequestPayload() []byte {
	links := func(n int) string {
		return strings.Repeat(`,"events_url":"https://api.github.com/repos/acme/api/events{/number}","id":186853002`, n)
	}
	user := `{"login":"ann"` + links(8) + `}`
	return []byte(`{"action":"opened","number":482,"pull_request":{"id":1,"html_url":"https://github.com/acme/api/pull/482"` + links(4) + `,"number":482,"title":"Fix the retry loop","user":` +
		user + `,"updated_at":"2026-03-01T12:00:00Z"` + links(24) + `},"repository":{"name":"api","full_name":"acme/api","owner":` + user + links(28) + `},"sender":` + user + `}`)
}

func BenchmarkDescribeGitHub(b *testing.B) {
	h := headers("X-GitHub-Event", "pull_request", "X-GitHub-Delivery", "72d3162e-cc78-11e3-81ab-4c9367dc0958")
	payload := pullRequestPayload()
	b.SetBytes(int64(len(payload)))
	b.ReportAllocs()
	for b.Loop() {
		github.Describe(h, payload)
	}
}
