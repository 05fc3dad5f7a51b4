package sink

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// gotifyClient matches a client's token, from version 3 and from before. Version 3
// answers the probe for one just as it does for an application's.
var gotifyClient = regexp.MustCompile(`^(gtfyc\.|C[\w.-]{14,22}$)`)

var gotify = Kind{
	Name:    "gotify",
	MaxBody: 32 << 10, // it sets no limit, and nobody reads more on a phone
	CheckAccount: func(a Account) error {
		switch {
		case strings.HasSuffix(a.BaseURL, "/message"):
			return fault.Invalid("account_key", "must be the server's own URL, without /message")
		case a.Secret == "":
			return fault.Invalid("secret", "is required: the token of a Gotify application")
		case gotifyClient.MatchString(a.Secret):
			return fault.Invalid("secret", "is the token of a Gotify client, which cannot send; create an application, and use its token")
		}
		return checkToken(a.Secret)
	},
	options:      []string{"priorities"},
	checkOptions: func(_ Account, o Options) error { return o.Priorities.check(0, 10) },
	message: func(a Account, o Options, m Message) egress.Request {
		// It stays plain text: as Markdown, a sender's title could load an image.
		body := gotifyMessage{Title: m.Title, Message: m.Body, Priority: o.Priorities.of(m.Severity, 2, 5, 8)}
		body.Extras.Notification.Click.URL = m.Link
		return gotifyPost(a, body)
	},
	// Gotify checks the token before it finds that the message is missing.
	probe:   func(a Account) egress.Request { return gotifyPost(a, struct{}{}) },
	probeOK: []int{http.StatusBadRequest},
	advice: map[int]string{
		http.StatusUnauthorized: "Gotify does not know the token; rotate the connection with an application's token, not a client's",
		http.StatusBadRequest:   "Gotify refuses the message, as it does with a client's token; rotate the connection with an application's token",
	},
}

type gotifyMessage struct {
	Title    string `json:"title"`
	Message  string `json:"message"`
	Priority int    `json:"priority"`
	Extras   struct {
		Notification struct {
			Click struct {
				URL string `json:"url"`
			} `json:"click"`
		} `json:"client::notification"`
	} `json:"extras,omitzero"`
}

func gotifyPost(a Account, body any) egress.Request {
	return post(a.BaseURL+"/message", body, http.Header{"X-Gotify-Key": {a.Secret}})
}
