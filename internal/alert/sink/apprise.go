package sink

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"regexp"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
)

var (
	appriseKey = text.Pattern(`^[\w-]{1,128}$`)
	// appriseCall matches a pasted URL that goes on past the server's own, and so may hold a key.
	appriseCall = regexp.MustCompile(`[^/]/(notify|cfg|get|add|json/urls)(/|$)`)
)

var apprise = Kind{
	Name:    "apprise",
	MaxBody: 32 << 10, // it cuts further for services that take less
	CheckAccount: func(a Account) error {
		if appriseCall.MatchString(a.BaseURL) {
			return fault.Invalid("account_key", "must be the server's own URL, without /notify; a key goes in the sink's config_key")
		}
		_, err := appriseURLs(a.Secret)
		return err
	},
	TakesLogin: true,
	options:    []string{"config_key", "tag", "types"},
	checkOptions: func(a Account, o Options) error {
		switch {
		case o.ConfigKey == "" && a.Secret == "":
			return fault.Invalid("options.config_key", "is required, since the connection holds no Apprise URLs")
		case o.ConfigKey == "" && o.Tag != "":
			return fault.Invalid("options.tag", "goes with config_key; the connection's Apprise URLs have no tags")
		case o.ConfigKey != "" && !appriseKey().MatchString(o.ConfigKey):
			return fault.Invalid("options.config_key", "must be up to 128 letters, digits, dashes and underscores")
		}
		return nil
	},
	message: func(a Account, o Options, m Message) egress.Request {
		types := cmp.Or(o.Types, &Types{})
		body := struct {
			URLs   string `json:"urls,omitempty"`
			Title  string `json:"title"`
			Body   string `json:"body"`
			Type   string `json:"type"`
			Format string `json:"format"`
			Tag    string `json:"tag,omitempty"`
		}{
			// Whatever the format, Apprise passes markup on to chat services.
			Title: inert(m.Title, m.Board), Body: inert(m.Body, m.Board), Format: "text", Tag: o.Tag,
			Type: []string{cmp.Or(types.Low, "info"), cmp.Or(types.Normal, "warning"), cmp.Or(types.High, "failure")}[m.Severity.Rank()],
		}
		if o.ConfigKey != "" {
			return post(a.BaseURL+"/notify/"+o.ConfigKey, body, basicAuth(a))
		}
		// If a later release no longer allows one, none is sent, and Apprise says so.
		urls, _ := appriseURLs(a.Secret)
		body.URLs = strings.Join(urls, ", ")
		return post(a.BaseURL+"/notify", body, basicAuth(a))
	},
	// A connection has no key of its own, so ask after one that nobody has.
	probe: func(a Account) egress.Request {
		return egress.Request{Method: http.MethodGet, URL: a.BaseURL + "/json/urls/" + rand.Text() + "?privacy=1", Header: basicAuth(a)}
	},
	probeOK: []int{http.StatusNoContent},
	advice: map[int]string{
		http.StatusNoContent:        "Apprise sent nothing: it does not know the configuration key, or found no usable URL",
		http.StatusUnauthorized:     "the server wants a login, or refuses this one; rotate the connection with a login that it knows (in the CLI, --ask-login)",
		http.StatusForbidden:        "the server does not allow this call; check what the connection's login may do there",
		http.StatusFailedDependency: "not confirmed: some or all of Apprise's targets failed, or none has the tag; its log says which",
	},
}
