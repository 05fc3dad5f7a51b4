package source

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// gitea takes Forgejo's deliveries too.
var gitea = Source{
	Name:        "gitea",
	Label:       "Gitea",
	Advice:      "In the repository's Settings > Webhooks > Add Webhook > Gitea (or Forgejo), enter the URL as Target URL and the secret as Secret. Under Trigger On, choose more than the default, which is pushes alone.",
	KindHeader:  "X-Gitea-Event",
	NeedsActors: true,
	alias:       "forgejo",
	naming:      byLogin,
	events:      giteaEventNames,
	newSecret:   newLiteralSecret,
	checkSecret: checkLiteralSecret,
	verify:      verifyGitea,
	describe: func(h http.Header, payload string) Facts {
		event := forgeEvent{forge: "gitea", setting: setting{kind: firstHeader(h, "X-Gitea-Event", "X-Forgejo-Event")}}
		f := event.read(payload, giteaAuthors)
		f.DeliveryID = firstHeader(h, "X-Gitea-Delivery", "X-Forgejo-Delivery")
		return f
	},
	excerpt: forgeExcerpt,
	Brief:   giteaBrief,
}

// verifyGitea also takes a form whose decoded payload field is what was signed.
// Any other field would reach the agent unsigned, so there may be none.
func verifyGitea(h http.Header, secret string, _ time.Time, body []byte) error {
	header := signatureHeader{name: "X-Gitea-Signature"}
	if h.Get(header.name) == "" && h.Get("X-Forgejo-Signature") != "" {
		header.name = "X-Forgejo-Signature"
	}
	err := header.check(h, secret, "", body)
	encoded, isField := strings.CutPrefix(text.View(body), "payload=")
	if !errors.Is(err, errMismatch) || !isField || !isForm(h) || strings.Contains(encoded, "&") {
		return err
	}
	decoded, malformed := url.QueryUnescape(encoded)
	if malformed != nil {
		return errMismatch
	}
	return header.check(h, secret, "", bytesOf(decoded))
}
