package source

import "net/http"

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
		f.Handshake = f.Kind == "ping"
		return f
	},
	excerpt: forgeExcerpt,
	Brief:   githubBrief,
}
