package web

import (
	"slices"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/report/timeline"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
	"github.com/switchboard/switchboard/internal/work/queue"
)

func (b *Board) workRoutes() {
	b.page("/{$}", overviewPage)
	b.page("/todos", todosPage)
	b.page("/todos/{id}", todoPage)
	b.private("GET /todos/{id}/payload", downloadPayload("read_payload"))
	b.page("/events", eventsPage)
	b.page("/events/{id}", eventPage)
	b.private("GET /events/{id}/payload", downloadPayload("read_event_payload"))
	b.private("POST /events/review", reviewRelease)
	b.private("POST /events/release", releaseEvents)
}

// destinations is the live endpoints, to filter by or to move work to.
type destinations []endpoint.Endpoint

func liveEndpoints(v *visit) (destinations, error) {
	var in endpoint.ListInput
	in.Limit = maxEach
	list, err := call[endpoint.List](v, "list_endpoints", in)
	return list.Endpoints, err
}

// Queues is those that any of them drains.
func (d destinations) Queues() (names []string) {
	for _, e := range d {
		names = append(names, e.Queues...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Has reports whether one of them has the slug.
func (d destinations) Has(slug string) bool {
	return slices.ContainsFunc(d, func(e endpoint.Endpoint) bool { return e.Slug == slug })
}

// menuItem is one choice of a filter.
type menuItem struct{ Value, Label string }

// filterMenu narrows a list by one parameter of its URL.
type filterMenu struct {
	Name, Label string
	Items       []menuItem
	// Clears is a parameter that depends on this one.
	Clears string
}

// Shown is a value as its item says it.
func (m filterMenu) Shown(value string) string {
	if i := slices.IndexFunc(m.Items, func(item menuItem) bool { return item.Value == value }); i >= 0 {
		return m.Items[i].Label
	}
	return value
}

func (d destinations) menu() filterMenu {
	m := filterMenu{Name: "endpoint", Label: "Endpoint", Clears: "webhook_id"}
	for _, e := range d {
		m.Items = append(m.Items, menuItem{e.Slug, e.Slug})
	}
	return m
}

func todosPage(v *visit) (page, error) {
	in := queue.ListInput{Queue: v.Query("queue"), State: state.Filter(v.Query("state"))}
	in.Endpoint, in.Cursor, in.Search.Search = v.Query("endpoint"), v.Query("cursor"), v.Query("search")
	list, err := call[queue.List](v, "list_todos", in)
	if err != nil {
		return page{}, err
	}
	live, err := liveEndpoints(v)
	queues := filterMenu{Name: "queue", Label: "Queue"}
	for _, name := range live.Queues() {
		queues.Items = append(queues.Items, menuItem{name, name})
	}
	return page{Template: "todos", Title: "Todos", Section: "todos", Live: true, Data: struct {
		queue.List
		Menus     []filterMenu
		Endpoints destinations
		State     state.Filter
		States    []state.Info
	}{list, []filterMenu{queues, live.menu()}, live, in.State, state.Table}}, err
}

type todoView struct {
	queue.Detail
	timeline.Timeline
	Body payloadView
	// Availability is its endpoint's, while it is pending.
	Availability endpoint.Availability
	// Endpoints is set if its own is revoked. Those that drain its queue are first.
	Endpoints destinations
}

// Why is the cause in words.
func (t todoView) Why() string { return timeline.Cause(t.Todo) }

// LastSummary is the latest that any attempt gave.
func (t todoView) LastSummary() string {
	for _, a := range slices.Backward(t.Attempts) {
		if a.Summary != "" {
			return a.Summary
		}
	}
	return ""
}

func todoPage(v *visit) (_ page, err error) {
	var t todoView
	ref := wire.TodoRef{ID: v.PathValue("id")}
	if t.Detail, err = call[queue.Detail](v, "get_todo", ref); err != nil {
		return page{}, err
	}
	if t.Timeline, err = call[timeline.Timeline](v, "get_todo_timeline", ref); err != nil {
		return page{}, err
	}
	if t.EndpointRevoked {
		if t.Endpoints, err = liveEndpoints(v); err != nil {
			return page{}, err
		}
		drains := func(e endpoint.Endpoint) bool { return slices.Contains(e.Queues, t.Queue) }
		others := slices.DeleteFunc(slices.Clone(t.Endpoints), drains)
		t.Endpoints = append(slices.DeleteFunc(t.Endpoints, func(e endpoint.Endpoint) bool { return !drains(e) }), others...)
	} else if t.State == "pending" {
		e, err := call[endpoint.Endpoint](v, "get_endpoint", endpoint.Ref{Endpoint: t.Endpoint})
		if t.Availability = e.Availability; err != nil {
			return page{}, err
		}
	}
	t.Body, err = viewPayload(t.Payload, t.PayloadSize, "todos/"+t.ID+"/payload", payloadReader(v, "read_payload"))
	return page{Template: "todo", Title: t.Title, Section: "todos", Live: true, Data: t}, err
}
