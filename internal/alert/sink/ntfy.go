package sink

import (
	"net/http"

	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
)

var ntfyTopic = text.Pattern(`^[\w-]{1,64}$`)

var ntfy = Kind{
	Name:         "ntfy",
	MaxBody:      4095, // it would turn a longer message into an attachment, or refuse it
	CheckAccount: func(a Account) error { return checkToken(a.Secret) },
	options:      []string{"topic", "priorities"},
	checkOptions: func(_ Account, o Options) error {
		if !ntfyTopic().MatchString(o.Topic) {
			return fault.Invalid("options.topic", "is required: up to 64 letters, digits, dashes and underscores")
		}
		return o.Priorities.check(1, 5)
	},
	message: func(a Account, o Options, m Message) egress.Request {
		return post(a.BaseURL+"/", struct {
			Topic    string `json:"topic"`
			Title    string `json:"title"`
			Message  string `json:"message"`
			Priority int    `json:"priority"`
			Click    string `json:"click,omitempty"`
		}{o.Topic, m.Title, m.Body, o.Priorities.of(m.Severity, 2, 3, 5), m.Link}, bearer(a))
	},
	probe: func(a Account) egress.Request {
		return egress.Request{Method: http.MethodGet, URL: a.BaseURL + "/v1/account", Header: bearer(a)}
	},
	probeOK: []int{http.StatusOK},
	advice: map[int]string{
		http.StatusUnauthorized: "ntfy does not know the token; rotate the connection",
		http.StatusForbidden:    "ntfy does not let this connection write to the topic; grant it, or rotate in a token that may",
	},
}
