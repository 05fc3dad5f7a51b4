package web

import (
	"cmp"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/work/doorbell"
	"github.com/switchboard/switchboard/internal/work/hook"
)

const (
	// endpointsPerPage is small because each row costs two calls.
	endpointsPerPage = 25
	recentRings      = 8
)

// wiredEndpoint is an endpoint with what leads to it and from it.
type wiredEndpoint struct {
	endpoint.Endpoint
	Webhooks []webhook.Webhook
	// Hooks is empty for one who may not list them.
	Hooks hook.List
}

func wireEndpoint(v *visit, e endpoint.Endpoint) (wiredEndpoint, error) {
	wired, ref := wiredEndpoint{Endpoint: e}, endpoint.Ref{Endpoint: e.Slug}
	if !e.RevokedAt.IsZero() {
		return wired, nil
	}
	list, err := call[webhook.List](v, "list_webhooks", ref)
	wired.Webhooks = list.Webhooks
	if err == nil && v.Can("list_notify_hooks") {
		wired.Hooks, err = call[hook.List](v, "list_notify_hooks", ref)
	}
	return wired, err
}

// hookHealth is a badge's class and words.
type hookHealth struct{ Tone, State, Why string }

// HookHealth says how a hook is doing.
func (view) HookHealth(h hook.Hook) hookHealth {
	reason := *cmp.Or(h.DisabledReason, new(""))
	switch {
	case reason == "operator":
		return hookHealth{"", "disabled", "by hand"}
	case reason == "gone":
		return hookHealth{"bad", "disabled", "because it answered 410"}
	case !h.Enabled:
		return hookHealth{"bad", "disabled", "after too many failures"}
	case h.ConsecutiveFailures > 0:
		return hookHealth{Tone: "warn", State: "failing"}
	case h.PausedUntil != nil:
		return hookHealth{Tone: "warn", State: "resting"}
	case h.LastAttemptAt == nil:
		return hookHealth{Tone: "open", State: "not called yet"}
	}
	return hookHealth{Tone: "good", State: "healthy"}
}

func endpointsPage(v *visit) (page, error) {
	list, err := findEndpoints(v)
	data := struct {
		Endpoints  []wiredEndpoint
		NextCursor string
	}{make([]wiredEndpoint, len(list.Endpoints)), list.NextCursor}
	for i := 0; err == nil && i < len(list.Endpoints); i++ {
		data.Endpoints[i], err = wireEndpoint(v, list.Endpoints[i])
	}
	return page{Template: "endpoints", Title: "Endpoints", Section: "endpoints", Live: true, Data: data}, err
}

// findEndpoints returns the one that the query names, or else a page of all.
func findEndpoints(v *visit) (endpoint.List, error) {
	if name := v.Query("name"); name != "" {
		e, err := call[endpoint.Endpoint](v, "get_endpoint", endpoint.Ref{Endpoint: name})
		if fault.Is(err, fault.NotFound) || fault.Is(err, fault.InvalidArgument) { // the latter if the name is shared
			return endpoint.List{}, nil
		}
		return endpoint.List{Endpoints: []endpoint.Endpoint{e}}, err
	}
	in := endpoint.ListInput{Revoked: v.Query("revoked") != ""}
	in.Limit, in.Cursor = endpointsPerPage, v.Query("cursor")
	return call[endpoint.List](v, "list_endpoints", in)
}

func endpointPage(v *visit) (page, error) {
	var data struct {
		wiredEndpoint
		Now endpoint.Presence
		// Ended is set once it is revoked, or has expired and is about to be.
		Ended bool
		Rings []doorbell.Ring
	}
	e, err := call[endpoint.Endpoint](v, "get_endpoint", endpoint.Ref{Endpoint: v.PathValue("slug")})
	if err != nil {
		return page{}, err
	}
	if data.wiredEndpoint, err = wireEndpoint(v, e); err != nil {
		return page{}, err
	}
	in := doorbell.ListInput{Ref: endpoint.Ref{Endpoint: e.Slug}}
	data.Now, err = call[endpoint.Presence](v, "presence", in.Ref)
	data.Ended = fault.Is(err, fault.Conflict)
	if err != nil && !data.Ended {
		return page{}, err
	}
	in.Limit = recentRings
	rings, err := call[doorbell.List](v, "list_rings", in)
	data.Rings = rings.Rings
	return page{Template: "endpoint", Title: e.Name, Section: "endpoints", Live: true, Data: data}, err
}
