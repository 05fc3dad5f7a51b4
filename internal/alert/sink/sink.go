// Package sink speaks to push services. Each is one file that fills in a Kind.
package sink

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// Severity is how loudly a person is alerted.
type Severity string

// The severities.
const (
	Low    Severity = "low"
	Normal Severity = "normal"
	High   Severity = "high"
)

// Severities is in rising order, so an index into it is a rank.
var Severities = []Severity{Low, Normal, High}

// Rank is 0 for Low, 1 for Normal and 2 for High.
func (s Severity) Rank() int { return slices.Index(Severities, s) }

// MaxLink is in bytes. A link is no use once cut, so a longer one is left out.
const MaxLink = 500

// Message is plain text for a person.
type Message struct {
	Title, Body string
	// Link is what a tap opens.
	Link string
	// Board is the base URL, with which our own links begin.
	Board    string
	Severity Severity
}

// Options is a sink's settings. Each kind takes some of them.
type Options struct {
	Topic      string      `json:"topic,omitempty" doc:"ntfy: the topic. Required."`
	ConfigKey  string      `json:"config_key,omitempty" writeOnly:"true" doc:"Apprise: the key of a stored configuration. It is sealed and never returned. Required unless the connection holds Apprise URLs."`
	Tag        string      `json:"tag,omitempty" maxLength:"200" doc:"Apprise: which of the configuration's URLs to use. None reaches only untagged ones, and all reaches every one."`
	Priorities *Priorities `json:"priorities,omitempty" doc:"Gotify (0 to 10) and ntfy (1 to 5): the priority for each severity."`
	Types      *Types      `json:"types,omitempty" doc:"Apprise: the type for each severity."`
}

// Priorities overrides a kind's priorities. 0 is one that Gotify has.
type Priorities struct {
	Low    *int `json:"low,omitempty" doc:"The default is 2 on Gotify and 2 on ntfy."`
	Normal *int `json:"normal,omitempty" doc:"The default is 5 on Gotify and 3 on ntfy."`
	High   *int `json:"high,omitempty" doc:"The default is 8 on Gotify and 5 on ntfy."`
}

// Types overrides Apprise's types.
type Types struct {
	Low    string `json:"low,omitempty" enum:"info,success,warning,failure" doc:"The default is info."`
	Normal string `json:"normal,omitempty" enum:"info,success,warning,failure" doc:"The default is warning."`
	High   string `json:"high,omitempty" enum:"info,success,warning,failure" doc:"The default is failure."`
}

func (p *Priorities) all() []*int {
	if p == nil {
		return make([]*int, len(Severities))
	}
	return []*int{p.Low, p.Normal, p.High}
}

func (p *Priorities) of(s Severity, defaults ...int) int {
	if chosen := p.all()[s.Rank()]; chosen != nil {
		return *chosen
	}
	return defaults[s.Rank()]
}

func (p *Priorities) check(least, most int) error {
	if slices.ContainsFunc(p.all(), func(n *int) bool { return n != nil && (*n < least || *n > most) }) {
		return fault.Invalid("options.priorities", "must be from %d to %d", least, most)
	}
	return nil
}

// Account is a server, and the secret for it if there is one.
type Account struct {
	// BaseURL has no trailing slash.
	BaseURL, Secret string
	// Login is user:password for Basic Auth, or empty.
	Login string
}

// Kind is one push service.
type Kind struct {
	Name string
	// CheckAccount refuses a URL or a secret that cannot work. It makes no
	// call, and its refusals hold neither.
	CheckAccount func(Account) error
	// MaxBody is the most bytes that a message's body should have.
	MaxBody int
	// TakesLogin is set if its server may be behind Basic Auth.
	TakesLogin bool
	// API is set for a forge. It gives the root of the API for an account's BaseURL.
	API func(baseURL string) string

	options      []string // the names of those that it takes
	checkOptions func(Account, Options) error
	message      func(Account, Options, Message) egress.Request
	// probe is a call that shows whether the account works and alerts nobody.
	probe   func(Account) egress.Request
	probeOK []int
	// advice says what to do about a status.
	advice map[int]string
}

var kinds = []*Kind{&apprise, &gotify, &ntfy}

// Names lists the kinds of sink.
func Names() (names []string) {
	for _, k := range kinds {
		names = append(names, k.Name)
	}
	return names
}

// Lookup returns the kind of connection with the name, in any letter case.
func Lookup(name string) (*Kind, error) {
	for _, k := range append(slices.Clip(kinds), &Cairn, &GitHub, &Gitea) {
		if strings.EqualFold(k.Name, name) || k == &Gitea && strings.EqualFold(name, "forgejo") {
			return k, nil
		}
	}
	return nil, fault.Invalid("kind", "must be one of: %s, cairn, github, gitea", strings.Join(Names(), ", "))
}

// CheckOptions refuses options that the kind does not take, or cannot send with.
func (k *Kind) CheckOptions(a Account, o Options) error {
	if k.API != nil {
		return fault.Invalid("connection", "%s is a forge, so it cannot be a sink; give it to a webhook", k.Name)
	}
	if k.message == nil {
		return fault.Invalid("connection", "%s tells nobody, so it cannot be a sink; give it to a digest as cairn_connection", k.Name)
	}
	for _, option := range []struct {
		name string
		set  bool
	}{
		{"topic", o.Topic != ""}, {"config_key", o.ConfigKey != ""}, {"tag", o.Tag != ""},
		{"priorities", o.Priorities != nil}, {"types", o.Types != nil},
	} {
		if option.set && !slices.Contains(k.options, option.name) {
			return fault.Invalid("options."+option.name, "%s takes only: %s", k.Name, strings.Join(k.options, ", "))
		}
	}
	return k.checkOptions(a, o)
}

// Outcome is what became of a call.
type Outcome int

// The outcomes.
const (
	Sent Outcome = iota
	// Later is a failure that may pass.
	Later
	// Unconfirmed may have reached some, all or none of its targets.
	Unconfirmed
	// Refused will fail again until a person changes something.
	Refused
)

// Result is how a call went. It holds no text from the service.
type Result struct {
	Outcome Outcome
	// Class is empty if the outcome is Sent.
	Class string
	// Advice says what to do about it.
	Advice string
	// Free is set if the service is out and nobody was alerted. Such a call costs no
	// budget, or an outage would use up what its backlog needs. A refusal does
	// cost, so that a wrong token cannot flood the service.
	Free bool
}

// Send makes one attempt, for as long as ctx lasts. Only a 200 is Sent: Apprise
// answers 204 when it has sent nothing.
func (k *Kind) Send(ctx context.Context, client *egress.Client, a Account, o Options, m Message) Result {
	m.Title, m.Body = text.Reveal(m.Title), text.Cut(text.Reveal(m.Body), k.MaxBody)
	_, result := k.call(ctx, client, k.message(a, o, m), http.StatusOK)
	return result
}

// Probe checks an account without alerting anybody.
func (k *Kind) Probe(ctx context.Context, client *egress.Client, a Account) Result {
	if err := k.CheckAccount(a); err != nil { // an earlier release may have stored it
		return Result{Outcome: Refused, Class: "wrong_secret", Advice: err.Error()}
	}
	_, result := k.call(ctx, client, k.probe(a), k.probeOK...)
	return result
}

func (k *Kind) call(ctx context.Context, client *egress.Client, request egress.Request, ok ...int) (body []byte, _ Result) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	answer, err := client.Do(ctx, request)
	if e, failed := errors.AsType[*egress.Error](err); failed {
		return nil, unanswered(e, connected.Load())
	}
	if slices.Contains(ok, answer.Status) {
		return answer.Body, Result{Outcome: Sent}
	}
	return nil, k.declined(answer.Status)
}

func post(url string, body any, header http.Header) egress.Request {
	// ntfy limits the JSON to 8 KiB, so a link's & must not be escaped.
	data, _ := text.JSONLine(body) // only strings and numbers
	header.Set("Content-Type", "application/json")
	return egress.Request{Method: http.MethodPost, URL: url, Header: header, Body: data}
}

func bearer(a Account) http.Header {
	if a.Secret == "" {
		return http.Header{}
	}
	return http.Header{"Authorization": {"Bearer " + a.Secret}}
}

// checkToken checks a secret that travels in a header.
func checkToken(token string) error {
	if len(token) > 1024 || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return fault.Invalid("secret", "must be the token alone, with no spaces or line breaks")
	}
	return nil
}
