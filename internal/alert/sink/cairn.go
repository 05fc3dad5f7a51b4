package sink

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// Cairn is a kind of connection, but not of sink: it keeps a document and alerts nobody.
var Cairn = Kind{
	Name: "cairn",
	CheckAccount: func(a Account) error {
		switch {
		case strings.HasSuffix(a.BaseURL, "/v1"), strings.HasSuffix(a.BaseURL, "/v1/artifacts"):
			return fault.Invalid("account_key", "must be the server's own URL, without /v1")
		case a.Secret == "":
			return fault.Invalid("secret", "is required: a Cairn token")
		}
		return checkToken(a.Secret)
	},
	probe: func(a Account) egress.Request {
		return egress.Request{Method: http.MethodGet, URL: a.BaseURL + "/v1/whoami", Header: bearer(a)}
	},
	probeOK: []int{http.StatusOK},
	advice:  map[int]string{http.StatusUnauthorized: "Cairn does not know the token; rotate the connection"},
}

// LongestTTL is the longest that Cairn keeps an artifact.
const LongestTTL = 30 * 24 * time.Hour

// Artifact is a Markdown document for Cairn. Anyone who has its link can read it.
type Artifact struct {
	// Title travels in a header, so it must be ASCII.
	Title, Markdown string
	TTL             time.Duration
}

// Publish makes one attempt, and returns the artifact's link if the outcome is Sent.
func Publish(ctx context.Context, client *egress.Client, a Account, doc Artifact) (link string, _ Result) {
	header := bearer(a)
	header.Set("Content-Type", "text/markdown")
	header.Set("X-Cairn-Title", doc.Title)
	header.Set("X-Cairn-Type", "markdown")
	header.Set("X-Cairn-Tags", "switchboard,digest")
	header.Set("X-Cairn-Ttl-Seconds", strconv.Itoa(int(doc.TTL.Seconds())))
	request := egress.Request{Method: http.MethodPost, URL: a.BaseURL + "/v1/artifacts", Header: header, Body: []byte(doc.Markdown)}
	body, result := Cairn.call(ctx, client, request, http.StatusCreated)
	if result.Outcome != Sent {
		return "", result
	}
	link = gjson.GetBytes(body, "url").Str
	if len(link) > MaxLink || !text.IsLink(link) {
		return "", Result{Outcome: Refused, Class: "no_link"}
	}
	return link, result
}
