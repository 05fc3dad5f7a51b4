package web

import (
	"slices"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/report/timeline"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// retryable reports whether the filter lists any todo that its owner may retry or start now.
func retryable(f state.Filter) bool {
	return slices.ContainsFunc(f.States(), func(s state.State) bool { return !s.Open() || s == state.Retrying || s == state.Waiting })
}

// cancelable reports whether the filter lists any todo that can be canceled or dismissed.
func cancelable(f state.Filter) bool { return f.TakesOpen() || slices.Contains(f.States(), state.Dead) }

func todosPage(v *visit) page {
	in := queue.ListInput{Queue: v.Query("queue"), Subject: v.Query("subject"), State: state.Filter(v.Query("state"))}
	in.Endpoint, in.Cursor, in.Search.Search = v.Query("endpoint"), v.Query("cursor"), v.Query("search")
	list := read[queue.List](v, "list_todos", in)
	live := liveEndpoints(v)
	queues := filterMenu{Name: "queue", Label: "Queue"}
	for _, name := range live.Queues() {
		queues.Items = append(queues.Items, menuItem{name, name})
	}
	// With no items, this menu shows only while a link has chosen a subject.
	subject := filterMenu{Name: "subject", Label: "Subject"}
	return page{Template: "todos", Title: "Todos", Section: "todos", Live: true, Data: struct {
		queue.List
		Menus     []filterMenu
		Endpoints destinations
		State     state.Filter
		States    []state.Info
	}{list, []filterMenu{subject, queues, live.menu()}, live, in.State, state.Table}}
}

type todoView struct {
	queue.Detail
	timeline.Timeline
	Body payloadView
	// LastLines is the end of its output, if it has failed.
	LastLines string
	// BriefText is its brief, with invisible characters marked.
	BriefText string
	// Availability is its endpoint's, while it is pending or waiting.
	Availability endpoint.Availability
	// Endpoints is set if its own is revoked. Those that drain its queue are first.
	Endpoints destinations
}

// Why is the cause in words.
func (t todoView) Why() string { return timeline.Cause(t.Todo) }

// Cost is that of all its attempts, in words.
func (t todoView) Cost() string { return wire.CostOf(t.Todo, t.Attempts) }

// LastSummary is the latest that any attempt gave.
func (t todoView) LastSummary() string {
	for _, a := range slices.Backward(t.Attempts) {
		if a.Summary != "" {
			return a.Summary
		}
	}
	return ""
}

func todoPage(v *visit) page {
	var t todoView
	ref := wire.TodoRef{ID: v.PathValue("id")}
	t.Detail = read[queue.Detail](v, "get_todo", ref)
	t.Timeline = read[timeline.Timeline](v, "get_todo_timeline", ref)
	if t.EndpointRevoked {
		t.Endpoints = liveEndpoints(v)
		drains := func(e endpoint.Endpoint) bool { return slices.Contains(e.Queues, t.Queue) }
		others := slices.DeleteFunc(slices.Clone(t.Endpoints), drains)
		t.Endpoints = append(slices.DeleteFunc(t.Endpoints, func(e endpoint.Endpoint) bool { return !drains(e) }), others...)
	} else if t.Info().State == state.Pending || t.Info().State == state.Waiting {
		t.Availability = read[endpoint.Endpoint](v, "get_endpoint", endpoint.Ref{Endpoint: t.Endpoint}).Availability
	}
	if t.State == state.Dead.Info().Public {
		t.LastLines = v.lastLinesOf(ref)
	}
	t.Body = v.viewPayload(t.Payload, t.PayloadSize, "read_payload")
	if t.Brief != nil && t.PayloadSize > wire.ModelInline {
		t.BriefText, _ = text.RevealPayload(prettyJSON(t.Brief))
	}
	return page{Template: "todo", Title: t.Title, Section: "todos", Live: true, Data: t}
}
