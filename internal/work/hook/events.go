package hook

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// subscribeVerb is what a subscription takes, being a hook.
const subscribeVerb = "create_notify_hook"

// EventType is something that an MCP client can subscribe to. Its types may only gain optional fields.
type EventType struct {
	Name, Description  string
	Arguments, Payload reflect.Type
}

// EventTypes is all of them.
var EventTypes = []EventType{
	{
		typeReady, "A todo is ready. Call claim_next until it says empty. If events were missed, one more stands for all that is pending. " +
			"None comes for work that was pending before the subscription, so claim once after subscribing.",
		reflect.TypeFor[arguments](), reflect.TypeFor[readyBody](),
	},
	{
		typeBacklog, "A count of the pending todos, after events were missed or the endpoint was out. Call claim_next until it says empty. " +
			"It does not announce new todos: subscribe to todo.ready for those.",
		reflect.TypeFor[arguments](), reflect.TypeFor[backlogBody](),
	},
}

type arguments struct {
	Queues         []string `json:"queues,omitempty" doc:"Only for these queues. The default is all that the endpoint may drain."`
	IgnorePresence bool     `json:"ignore_presence,omitempty" doc:"Deliver even while the endpoint is out."`
	Remind         bool     `json:"remind,omitempty" doc:"Deliver again when work has waited 5 min, 20 min, 1 h and 6 h with nothing claimed."`
}

// The two things that a request may name and not find.
var (
	ErrNoEvent        = fault.New(fault.NotFound, "no such event; there are %s and %s", typeReady, typeBacklog)
	ErrNoSubscription = fault.New(fault.NotFound, "you have no subscription with this name, these arguments and this URL")
)

// Offers reports whether the caller can subscribe to EventTypes.
func (h *Hooks) Offers(who access.Caller) bool { return !h.off() && who.May(subscribeVerb) == nil }

// CheckEvent says why the caller cannot have the event.
func CheckEvent(who access.Caller, name string) error {
	if err := who.May(subscribeVerb); err != nil {
		return err
	}
	if !slices.ContainsFunc(EventTypes, func(t EventType) bool { return t.Name == name }) {
		return ErrNoEvent
	}
	return nil
}

// Key tells one of a caller's subscriptions from the others.
type Key struct {
	Event, URL string
	Arguments  jsontext.Value
}

func (k Key) url() string { return strings.TrimSpace(k.URL) }

// describe returns as much of the subscription as follows from its key. Its filter is yet to be checked.
func (k Key) describe(who access.Caller) (row, error) {
	if err := CheckEvent(who, k.Event); err != nil {
		return row{}, err
	}
	// The extension allows no http://, whatever the operator does.
	if u, err := url.Parse(k.url()); err != nil || u.Scheme != "https" || u.Hostname() == "" {
		return row{}, fault.Invalid("delivery.url", "must be a whole https URL, such as https://example.com/hook")
	}
	canonical := jsontext.Value("{}")
	if len(k.Arguments) > 0 && k.Arguments.Kind() != 'n' {
		canonical = k.Arguments.Clone()
	}
	var args arguments
	if json.Unmarshal(canonical, &args, json.RejectUnknownMembers(true)) != nil || canonical.Canonicalize() != nil {
		return row{}, fault.Invalid("arguments", "may hold only queues (a list of names), ignore_presence and remind (each true or false)")
	}
	e := endpoint.Of(who)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %s", e.ID, who.OAuthGrant(), k.url(), k.Event, []byte(canonical)))
	return row{
		name: fmt.Sprintf("sub_%x", sum[:16]), event: k.Event, grantID: who.OAuthGrant(), endpointID: e.ID, ownerID: e.OwnerID, granted: e.Queues,
		filter: args.Queues, ignorePresence: args.IgnorePresence, remind: args.Remind,
	}, nil
}
