package source

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestTimesAndRemarks(t *testing.T) {
	const (
		noon = "2026-03-01T12:00:00Z"
		pull = `"pull_request":{"number":1,"updated_at":"2026-03-01T13:00:00+01:00"}`
	)
	forge := func(kind string) http.Header { return headers("X-GitHub-Event", kind, "X-Gitea-Event", kind) }
	for _, c := range []struct {
		source   *Source
		header   http.Header
		body, at string
		said     bool
	}{
		{&github, forge("pull_request"), `{` + pull + `}`, noon, false},
		{&github, forge("pull_request_review"), `{` + pull + `,"review":{"submitted_at":"2026-03-01T12:00:05Z"}}`, "2026-03-01T12:00:05Z", true},
		{&github, forge("issue_comment"), `{"issue":{"updated_at":"2020-01-01T00:00:00Z"},"comment":{"updated_at":"` + noon + `"}}`, noon, true},
		{&github, forge("push"), `{"head_commit":{"timestamp":"2020-01-01T00:00:00Z"},"repository":{"updated_at":"2021-01-01T00:00:00Z","pushed_at":1772366400}}`, noon, false},
		{&github, forge("release"), `{"release":{"created_at":"2020-01-01T00:00:00Z"}}`, "", false},
		{&github, forge("check_run"), `{"check_run":{"started_at":"` + noon + `","completed_at":null}}`, noon, false},
		{&github, forge("status"), `{"updated_at":"` + noon + `"}`, noon, false},
		{&gitea, forge("pull_request_rejected"), `{` + pull + `,"review":{"content":"no"}}`, noon, true},
		{&gitea, forge("issues"), `{"issue":{"updated_at":"0001-01-01T00:00:00Z"}}`, "", false},
		{&gitlab, nil, `{"object_kind":"merge_request","object_attributes":{"updated_at":"2026-03-01 12:00:00 UTC"}}`, noon, false},
		{&gitlab, nil, `{"object_kind":"note","object_attributes":{"updated_at":"2026-03-01 14:00:00 +0200"}}`, noon, true},
		{&gitlab, nil, `{"object_kind":"push","commits":[{"timestamp":"` + noon + `"}]}`, "", false},
		{&slack, nil, `{"event":{"type":"app_mention","event_ts":"1772366400.000201"}}`, "2026-03-01T12:00:00.000201Z", true},
		{&slack, nil, `{"event":{"type":"reaction_added","event_ts":"1772366400.5"}}`, "2026-03-01T12:00:00.5Z", false},
		{&linear, nil, `{"type":"Comment","createdAt":"` + noon + `","webhookTimestamp":1772366999000}`, noon, true},
		{&linear, nil, `{"type":"AgentSessionEvent","agentSession":{"id":"s1"}}`, "", true},
		{&sentry, headers("Sentry-Hook-Resource", "comment"), `{"data":{"timestamp":"` + noon + `"}}`, noon, true},
		{&sentry, headers("Sentry-Hook-Resource", "error"), `{"data":{"error":{"datetime":"` + noon + `"}}}`, "", false},
		{&stripe, nil, `{"created":1772366400}`, noon, false},
		{&shopify, headers("X-Shopify-Triggered-At", "2026-03-01T12:00:00.123456789Z"), `{"updated_at":"` + noon + `"}`, "2026-03-01T12:00:00.123456Z", false},
		{&cairn, nil, `{"kind":"artifact.created","created_at":"` + noon + `"}`, noon, false},
		{&standard, nil, `{"type":"invoice.paid","timestamp":"` + noon + `"}`, noon, false},
		{&standard, nil, `{"type":"invoice.paid","timestamp":1e300}`, "", false},
		{&generic, nil, `{"push_data":{"pushed_at":1772366400},"repository":{"repo_name":"a/b"}}`, noon, false},
	} {
		f, at := c.source.Describe(c.header, []byte(c.body)), ""
		if !f.At.IsZero() {
			at = f.At.Format(time.RFC3339Nano)
		}
		if at != c.at || f.Said != c.said {
			t.Errorf("%s %s: at %q, said %v", c.source.Name, c.body, at, f.Said)
		}
	}
}

func TestALongLinkIsLeftOut(t *testing.T) {
	if f := generic.Describe(nil, []byte(`{"link":"https://example.com/`+strings.Repeat("a", maxURL)+`"}`)); f.URL != "" {
		t.Errorf("kept %d bytes", len(f.URL))
	}
}

func TestSlackSubjects(t *testing.T) {
	for event, want := range map[string]string{
		`"channel":"D1","ts":"2.0"`:                   "slack:D1",
		`"channel":"D1","message":{"ts":"2.0"}`:       "slack:D1",
		`"channel":"D1","ts":"2.0","thread_ts":"1.0"`: "slack:D1/1.0",
		`"channel":"C1","ts":"2.0"`:                   "slack:C1/2.0",
	} {
		if got := slack.Describe(nil, []byte(`{"event":{"type":"message",`+event+`}}`)).Subject; got != want {
			t.Errorf("%s is about %s, want %s", event, got, want)
		}
	}
}

func FuzzTimeOf(f *testing.F) {
	for _, s := range []string{"2026-03-01T12:00:00.123456789+01:00", "2026-03-01 12:00:00 UTC", "1772366400.000201", "-1", "99999999999999"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if at := timeOf(s); !timeOf(at.Format(time.RFC3339Nano)).Equal(at) || at.Nanosecond()%1000 != 0 || at.Location() != time.UTC {
			t.Errorf("%q gave %v", s, at)
		}
	})
}
