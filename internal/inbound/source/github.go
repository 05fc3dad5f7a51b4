package source

import (
	"net/http"
	"strings"
)

const (
	// botSuffix ends the login of an app, which people know by the name before it.
	botSuffix = "[bot]"
	// githubItself is the sender of GitHub's own alerts. It also stands for the
	// missing sender of an advisory, which GitHub has reviewed.
	githubItself = "github"
)

var github = Source{
	Name:        "github",
	Label:       "GitHub",
	Advice:      "In the repository's Settings > Webhooks > Add webhook, enter the URL as Payload URL and the secret as Secret.",
	KindHeader:  "X-GitHub-Event",
	NeedsActors: true,
	naming:      byLogin,
	events:      githubEventNames,
	newSecret:   newLiteralSecret,
	checkSecret: checkLiteralSecret,
	verify:      signatureHeader{name: "X-Hub-Signature-256", prefix: "sha256="}.verify,
	describe: func(h http.Header, payload string) Facts {
		event := forgeEvent{forge: "github", setting: setting{kind: h.Get("X-Github-Event")}}
		f := event.read(payload, githubAuthors)
		f.DeliveryID = h.Get("X-Github-Delivery")
		if f.Sender == "" && event.advisory {
			f.Sender = githubItself
		}
		if app, isApp := strings.CutSuffix(f.Sender, botSuffix); isApp {
			f.senderAlias = app
		}
		f.Handshake = f.Kind == "ping"
		return f
	},
	excerpt: forgeExcerpt,
	Brief:   githubBrief,
}
