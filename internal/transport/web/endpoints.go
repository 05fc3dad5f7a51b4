package web

import (
	"cmp"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/report/overview"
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
	webhook.List
	// Hooks is empty for one who may not list them.
	Hooks hook.List
}

func wireEndpoint(v *visit, e endpoint.Endpoint) wiredEndpoint {
	wired, ref := wiredEndpoint{Endpoint: e}, endpoint.Ref{Endpoint: e.Slug}
	if !e.RevokedAt.IsZero() {
		return wired
	}
	wired.List = read[webhook.List](v, "list_webhooks", ref)
	if v.Can("list_notify_hooks") {
		wired.Hooks = read[hook.List](v, "list_notify_hooks", ref)
	}
	return wired
}

// hookHealth is a badge's class and words.
type hookHealth struct{ Tone, State, Why string }

// HookHealth says how a hook is doing.
func (view) HookHealth(h hook.Hook, ceiling hook.Ceiling) hookHealth {
	reason := *cmp.Or(h.DisabledReason, new(""))
	switch {
	case ceiling.Max == 0:
		return hookHealth{"bad", "never called", "because the operator has turned hooks off"}
	case reason == "operator":
		return hookHealth{"", "disabled", "by hand"}
	case reason == "gone":
		return hookHealth{"bad", "disabled", "because it answered 410"}
	case reason == "key_lost":
		return hookHealth{"bad", "disabled", "because the encryption key was lost: add it again"}
	case !h.Enabled:
		return hookHealth{"bad", "disabled", "after too many failures"}
	case h.HasNoQueue():
		return hookHealth{"bad", "never called", "because its queues were removed"}
	case h.ConsecutiveFailures > 0:
		return hookHealth{Tone: "warn", State: "failing"}
	case h.PausedUntil != nil:
		return hookHealth{Tone: "warn", State: "resting"}
	case h.LastAttemptAt == nil:
		return hookHealth{Tone: "open", State: "not called yet"}
	}
	return hookHealth{Tone: "good", State: "healthy"}
}

// BlankHook is what the form for a new one starts from.
func (view) BlankHook() hook.Hook { return hook.Hook{} }

func endpointsPage(v *visit) page {
	list, err := findEndpoints(v)
	v.fail(err)
	data := struct {
		Endpoints  []wiredEndpoint
		NextCursor string
	}{NextCursor: list.NextCursor}
	for _, e := range list.Endpoints {
		data.Endpoints = append(data.Endpoints, wireEndpoint(v, e))
	}
	return page{Template: "endpoints", Title: "Endpoints", Section: "endpoints", Data: data}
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
	in.Limit, in.Cursor = endpointsPerPage, v.cursor()
	return call[endpoint.List](v, "list_endpoints", in)
}

func endpointPage(v *visit) page {
	var data struct {
		wiredEndpoint
		Now endpoint.Presence
		// Ended is set once it is revoked, or has expired and is about to be.
		Ended bool
		Agent agentView
		Rings []doorbell.Ring
	}
	e := read[endpoint.Endpoint](v, "get_endpoint", endpoint.Ref{Endpoint: v.PathValue("slug")})
	data.wiredEndpoint = wireEndpoint(v, e)
	in := doorbell.ListInput{Ref: endpoint.Ref{Endpoint: e.Slug}}
	in.Limit = recentRings
	now, err := call[endpoint.Presence](v, "presence", in.Ref)
	data.Now, data.Ended = now, fault.Is(err, fault.Conflict)
	if !data.Ended {
		v.fail(err)
		data.Agent.Agent = read[overview.AgentNow](v, "get_endpoint_status", in.Ref).Agent
	}
	data.Rings = read[doorbell.List](v, "list_rings", in).Rings
	return page{Template: "endpoint", Title: e.Name, Section: "endpoints", Data: data}
}
