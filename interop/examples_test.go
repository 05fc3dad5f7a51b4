package interop

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/switchboard/switchboard/internal/inbound/source"
	"github.com/switchboard/switchboard/test/testbed"
)

// githubExamples returns each event, with its name and its published examples.
func githubExamples(t testing.TB) []gjson.Result {
	index, err := os.ReadFile(filepath.Join(npmDir(t), "node_modules/@octokit/webhooks-examples/api.github.com/index.json"))
	if err != nil {
		t.Fatal(err)
	}
	return gjson.ParseBytes(index).Array()
}

func TestGitHubsExamples(t *testing.T) {
	in := open(t, "github", "", testbed.Monday)
	count := 0
	for _, event := range githubExamples(t) {
		kind := event.Get("name").Str
		for _, example := range event.Get("examples").Array() {
			count++
			signed := func(body string) delivery { return delivery{body, testbed.GitHub(in.secret, kind, []byte(body))} }
			plain, form := signed(example.Raw), signed("payload="+url.QueryEscape(example.Raw)).with("Content-Type", formType)
			if kind == "ping" {
				in.send(plain).Has(testbed.J{"todos.#": 0})
				in.send(form).Has(testbed.J{"todos.#": 0})
				continue
			}
			title := in.todo(plain).Has(testbed.J{"kind": kind}).Str("title")
			in.todo(form).Has(testbed.J{"kind": kind, "title": title})
			t.Logf("%s: %s", kind, title)
			checkTitle(t, title, whatHappened(kind, example), cmp.Or(example.Get("repository.full_name").Str, example.Get("organization.login").Str))
		}
	}
	if count != 329 {
		t.Errorf("read %d examples", count)
	}
}

// whatHappened returns words that the title must hold, in any letter case.
func whatHappened(kind string, example gjson.Result) string {
	action := example.Get("action").Str
	switch {
	case strings.HasSuffix(kind, "comment") && action == "created":
		return "comment by"
	case kind == "pull_request_review" && action == "submitted":
		return "by " + example.Get("sender.login").Str
	case kind == "deployment_status", kind == "star", kind == "watch":
		action = ""
	case kind == "repository_dispatch":
		return action
	case action == "closed" && example.Get("pull_request.merged").Bool():
		return "merged"
	}
	inOtherWords := map[string]string{
		"gollum": "wiki page", "page_build": "pages site", "team_add": "given access", "watch": "star", "deployment_status": "deployment",
		"synchronize": "updated", "publicized": "made public", "privatized": "made private",
	}
	what := cmp.Or(action, kind)
	return strings.ReplaceAll(cmp.Or(inOtherWords[what], what), "_", " ")
}

func checkTitle(t *testing.T, title, what, where string) {
	t.Helper()
	if !strings.Contains(strings.ToLower(title), strings.ToLower(what)) || where != "" && !strings.Contains(title, " in "+where) ||
		strings.ContainsAny(title, "\r\n") {
		t.Errorf("%q does not say %q in %q on one line", title, what, where)
	}
}

// GitLab's client ships the payloads that it is tested with.
func TestGitLabsExamples(t *testing.T) {
	files := gitlabSamples(t)
	kinds := map[string]gitlab.EventType{
		"merge_request": gitlab.EventTypeMergeRequest, "issue": gitlab.EventTypeIssue, "note": gitlab.EventTypeNote,
		"push": gitlab.EventTypePush, "tag_push": gitlab.EventTypeTagPush, "pipeline": gitlab.EventTypePipeline, "build": gitlab.EventTypeJob,
	}
	in := open(t, "gitlab", "", testbed.Monday)
	reader, _ := source.Lookup("gitlab")
	for _, file := range files {
		body, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		kind := cmp.Or(kinds[gjson.GetBytes(body, "object_kind").Str], gitlab.EventTypeSystemHook)
		d := delivery{string(body), []string{"X-Gitlab-Token", in.secret, "X-Gitlab-Event", string(kind)}}
		title := in.todo(d).Has(testbed.J{"kind": kind}).Str("title")
		f := reader.Describe(d.request().Header, body)
		t.Logf("%s: %s (%s; from %q, with text by %q)", filepath.Base(file), title, f.Subject, f.Sender, f.Authors)
		checkTitle(t, title, "", gjson.GetBytes(body, "project.path_with_namespace").Str)

		// The client's own types say where each event names its sender.
		want := f.Sender
		switch event, _ := gitlab.ParseWebhook(kind, body); event := event.(type) {
		case *gitlab.MergeEvent:
			want = event.User.Username
		case *gitlab.IssueEvent:
			want = event.User.Username
		case *gitlab.MergeCommentEvent:
			want = event.User.Username
		case *gitlab.PushEvent:
			want = event.UserUsername
		case *gitlab.TagEvent:
			want = event.UserUsername
		}
		if f.Sender != want {
			t.Errorf("%s is from %q, not %q", filepath.Base(file), want, f.Sender)
		}
	}
}
