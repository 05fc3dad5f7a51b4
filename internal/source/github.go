package source

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/secret"
)

var github = Source{
	Name:        "github",
	NeedsActors: true,
	newSecret:   func() string { return secret.NewToken("sbs") },
	checkSecret: checkLiteralSecret,
	verify:      verifyGitHub,
	describe:    describeGitHub,
	origin:      gitHubOrigin,
}

// checkLiteralSecret checks a secret whose own bytes are the key. There is no
// least length, because the sender may have been given it long ago.
func checkLiteralSecret(secret string) error {
	if secret == "" || len(secret) > 1024 || !printable(secret) || secret != strings.TrimSpace(secret) {
		return errors.New("the secret must be one line of 1 to 1024 bytes, with no space around it")
	}
	return nil
}

// verifyGitHub ignores the time: GitHub signs none, so only the delivery id
// stops a repeat.
func verifyGitHub(h http.Header, secret string, _ time.Time, body []byte) error {
	if secret == "" {
		return errors.New("the webhook has no signing secret")
	}
	header := h.Get("X-Hub-Signature-256")
	if header == "" {
		return errors.New("the X-Hub-Signature-256 header is missing; enter the signing secret in the webhook's settings on GitHub")
	}
	digits, prefixOK := strings.CutPrefix(header, "sha256=")
	got, err := hex.DecodeString(digits)
	if !prefixOK || err != nil || len(got) != sha256.Size {
		return errors.New("the X-Hub-Signature-256 header is not sha256= followed by 64 hex digits")
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	if !hmac.Equal(got, mac.Sum(nil)) {
		return errors.New("the signature does not match; check that GitHub has this secret and that nothing changes the body on the way")
	}
	return nil
}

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
