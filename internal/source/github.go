package source

import (
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

var github = Source{
	Name:        "github",
	Label:       "GitHub",
	Advice:      "In the repository's Settings > Webhooks > Add webhook, enter the URL as Payload URL and the secret as Secret.",
	KindHeader:  "X-GitHub-Event",
	NeedsActors: true,
	naming:      byLogin,
	events:      forgeEventNames,
	newSecret:   newLiteralSecret,
	checkSecret: checkLiteralSecret,
	verify:      signatureHeader{name: "X-Hub-Signature-256", prefix: "sha256="}.verify,
	describe:    describeGitHub,
	origin:      gitHubOrigin,
}

var forgeEventNames = eventNames{example: "pull_request.opened", meant: map[string]string{
	"issue": "issues", "issue_comments": "issue_comment", "comment": "issue_comment", "pushes": "push", "releases": "release",
	"pr": "pull_request", "pull_requests": "pull_request", "pull-request": "pull_request", "merge_request": "pull_request",
}}

func describeGitHub(h http.Header, payload string) Facts {
	f := Facts{DeliveryID: h.Get("X-Github-Delivery"), Kind: h.Get("X-Github-Event")}
	f.Handshake = f.Kind == "ping"
	event := githubEvent{kind: f.Kind}
	eachMember(payload, func(key string, value gjson.Result) {
		if key == "sender" {
			f.Sender = value.Get("login").Str
		}
		addGitHubAuthors(&f, key, value)
		event.note(key, value)
	})
	f.Action = event.action
	if item, _ := event.item(); item != "" {
		f.Subject = subjectOf("github", firstOf(event.repository, "full_name"), "#", item[strings.LastIndex(item, "#")+1:])
	} else {
		f.Subject = subjectOf("github", firstOf(event.repository, "full_name"), "@", event.ref)
	}
	f.Title = event.title(f.Sender)
	return f
}

// addGitHubAuthors records who wrote the text in one member of a payload. It
// goes by the member's name alone, because the event header is not signed.
func addGitHubAuthors(f *Facts, key string, value gjson.Result) {
	if value.Type != gjson.JSON {
		return
	}
	switch key {
	case "comment", "review", "pull_request", "discussion", "answer", "old_answer":
		f.addAuthor(value.Get("user.login").Str)
	case "issue", "sub_issue", "parent_issue", "blocked_issue", "blocking_issue":
		f.addAuthor(value.Get("user.login").Str)
		addGitHubAuthors(f, "comment", value.Get("pinned_comment"))
	case "thread":
		value.Get("comments").ForEach(func(_, comment gjson.Result) bool {
			addGitHubAuthors(f, "comment", comment)
			return true
		})
	case "changes": // a transfer carries the copy in the other repository
		addGitHubAuthors(f, "issue", value.Get("old_issue"))
		addGitHubAuthors(f, "issue", value.Get("new_issue"))
		addGitHubAuthors(f, "discussion", value.Get("old_discussion"))
		addGitHubAuthors(f, "discussion", value.Get("new_discussion"))
	case "release", "repository_advisory":
		f.addAuthor(value.Get("author.login").Str)
	case "forkee":
		f.addAuthor(value.Get("owner.login").Str)
	case "workflow_run": // its title and branch are those of whoever first set it off
		f.addAuthor(value.Get("actor.login").Str)
	case "commits":
		value.ForEach(func(_, commit gjson.Result) bool {
			addGitHubAuthors(f, "commit", commit)
			return true
		})
	case "commit", "head_commit":
		// An address that is linked to no account has no login, and so could never
		// be listed. Whoever pushed such a commit answers for it.
		if login := firstOf(value.Get("author"), "username", "login"); login != "" {
			f.addAuthor(login)
		}
	}
}

// gitHubOrigin goes by the narrowest thing that the payload holds.
func gitHubOrigin(payload gjson.Result) Origin {
	for _, key := range []string{"comment", "review", "pull_request", "issue", "discussion", "release", "workflow_run", "check_run"} {
		if item := payload.Get(key); item.IsObject() {
			return Origin{item.Get("html_url").Str, item.Get("body").Str}
		}
	}
	return Origin{firstOf(payload, "compare", "repository.html_url"), payload.Get("head_commit.message").Str}
}
