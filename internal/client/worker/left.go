package worker

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

// mostListed bounds what a drain reads of the todos that it leaves.
const mostListed = 200

// listInput is what a worker needs of list_todos.
type listInput struct {
	wire.EndpointRef
	Queue string       `json:"queue,omitempty"`
	State state.Filter `json:"state"`
	Limit int          `json:"limit"`
}

// logLeftWaiting says what a drain could not claim yet, with a line for each cause.
// A worker can do without list_todos, so a failure is only logged.
func (w *Worker) logLeftWaiting() {
	ctx, cancel := context.WithTimeout(context.Background(), lastWords)
	defer cancel()
	queues, byCause, more := w.Queues, map[wire.Cause][]wire.Todo{}, false
	if len(queues) == 0 {
		queues = []string{""}
	}
	for _, queue := range slices.Compact(slices.Sorted(slices.Values(queues))) {
		var list struct {
			Todos      []wire.Todo `json:"todos"`
			NextCursor string      `json:"next_cursor"`
		}
		raw, err := w.Server.List(ctx, listInput{Queue: queue, State: state.Waiting.Info().Filter, Limit: mostListed})
		if err == nil {
			err = json.Unmarshal(raw, &list)
		}
		if err != nil {
			w.Log.Info("can't say what is left waiting", "error", err)
			return
		}
		for _, t := range list.Todos {
			byCause[t.Cause] = append(byCause[t.Cause], t)
		}
		more = more || list.NextCursor != ""
	}
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		todos := byCause[cause]
		facts := []any{"todos", len(todos), "cause", cause, "waits_for", todos[0].WaitsFor()}
		if first := earliest(todos); !first.IsZero() {
			facts = append(facts, "first_due", first)
		}
		w.Log.Info("left waiting", facts...)
	}
	if more {
		w.Log.Info("more are left waiting than were counted")
	}
}

// earliest returns the zero time if no wait has a known end.
func earliest(todos []wire.Todo) (first time.Time) {
	for _, t := range todos {
		if !t.NotBefore.IsZero() && (first.IsZero() || t.NotBefore.Before(first)) {
			first = t.NotBefore
		}
	}
	return first
}
