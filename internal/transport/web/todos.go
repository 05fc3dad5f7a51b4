package web

import (
	"net/http"
	"slices"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/brief"
	"github.com/switchboard/switchboard/internal/platform/fault"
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

// matchOf reads a list's filters from its URL or from a form.
func matchOf(get func(name string) string) queue.Match {
	return queue.Match{State: state.Filter(get("state")), Endpoint: get("endpoint"), Queue: get("queue"), Subject: get("subject"), Search: get("search")}
}

type todosData struct {
	queue.List
	queue.Match
	Gone   bool
	Menus  []filterMenu
	States []state.Info
	// Revoked is the slugs of such endpoints among the page's dead letters.
	Revoked []string
	// Stranded is set if the filter picks a revoked endpoint, so that nothing can be retried where it is.
	Stranded bool
}

func todosPage(v *visit) page {
	d := todosData{Match: matchOf(v.Query), States: state.Table}
	in := d.Match.List(0)
	in.Cursor, in.Total = v.cursor(), true
	d.List, d.Gone = readIfThere[queue.List](v, "list_todos", in)
	live := liveEndpoints(v)
	var slugs []string
	for _, t := range d.Todos {
		if (t.DeadLetter || d.Endpoint != "") && !live.Has(t.Endpoint) { // live is only the newest of very many
			slugs = append(slugs, t.Endpoint)
		}
	}
	d.Revoked = slices.DeleteFunc(distinct(slugs), func(slug string) bool {
		e, _ := readIfThere[endpoint.Endpoint](v, "get_endpoint", endpoint.Ref{Endpoint: slug})
		return e.RevokedAt.IsZero()
	})
	d.Stranded = d.Endpoint != "" && len(d.Revoked) > 0
	queues := filterMenu{Name: "queue", Label: "Queue"}
	for _, name := range live.Queues() {
		queues.Items = append(queues.Items, menuItem{name, name})
	}
	// With no items, this menu shows only while a link has chosen a subject.
	d.Menus = []filterMenu{{Name: "subject", Label: "Subject"}, queues, live.menu()}
	return page{Template: "todos", Title: "Todos", Section: "todos", Data: d}
}

// reviewMove asks where to retry the selected todos, or all that match, and changes nothing.
func reviewMove(v *visit) (err error) {
	if !v.Can("move_todo") {
		return fault.New(fault.Forbidden, "moving a todo takes an admin of the team")
	}
	d := struct {
		queue.Match
		IDs       []string
		Total     *queue.Tally
		Endpoints destinations
	}{Match: matchOf(v.PostForm.Get), Endpoints: liveEndpoints(v)}
	if v.PostForm.Has("_each") {
		if d.IDs, err = v.selected("id"); err != nil {
			return err
		}
		d.Total = &queue.Tally{Count: len(d.IDs)}
	} else {
		in := d.List(1)
		in.Total = true
		list, err := call[queue.List](v, "list_todos", in)
		if err != nil {
			return err
		}
		if d.Total = list.Total; *d.Total == (queue.Tally{}) {
			return fault.New(fault.Conflict, "no dead letter matches any more")
		}
	}
	return v.show(http.StatusOK, page{Template: "move_review", Title: "Move", Data: d})
}

type todoView struct {
	queue.Detail
	timeline.Timeline
	Body payloadView
	Log  logView
	Text brief.Reading
	// Availability is its endpoint's, while it is pending or waiting.
	Availability endpoint.Availability
	// Endpoints is set if its own is revoked. Those that drain its queue are first.
	Endpoints destinations
}

// Why is the cause in words.
func (t todoView) Why() string { return timeline.Cause(t.Todo) }

// Cost is that of all its attempts, in words.
func (t todoView) Cost() string { return wire.CostOf(t.Todo, t.Attempts) }

// KnownCost is Cost, if any attempt has reported one.
func (t todoView) KnownCost() string {
	if t.Usage == nil || t.Usage.CostUSD == nil {
		return ""
	}
	return t.Cost()
}

// Latest is its last attempt, or the zero one.
func (t todoView) Latest() (a wire.Attempt) {
	if len(t.Attempts) > 0 {
		a = t.Attempts[len(t.Attempts)-1]
	}
	return a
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
	t.Text, t.Log = brief.Read(t.Brief).Under(t.Title), v.viewLog(ref)
	t.Body = v.viewPayload(t.Payload, t.PayloadSize, "read_payload")
	return page{Template: "todo", Title: t.Title, Section: "todos", Data: t}
}
