package timeline

import (
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/platform/duration"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// firstWait is the end of a wait before the first claim, which is known until the todo is given back.
func firstWait(todo queue.Story) []Entry {
	// A todo is stored a moment after it is made, which is no wait.
	waited := todo.ReadyAt.Sub(todo.CreatedAt) >= time.Second
	if !waited || len(todo.Attempts) > 0 && todo.ReadyAt.After(todo.Attempts[0].ClaimedAt) {
		return nil
	}
	return []Entry{{At: todo.ReadyAt, Kind: "state", Text: "Became pending in " + todo.Queue}}
}

// postponements sums up those that are over, since an attempt does not record its delay.
func postponements(todo queue.Story) []Entry {
	for _, a := range slices.Backward(todo.Attempts) {
		if a.Outcome != wire.Released || todo.Postponed < time.Second {
			continue
		}
		words := "Postponed by its worker for " + duration.Format(todo.Postponed.Truncate(time.Second))
		if todo.Cause == wire.Postponed {
			return []Entry{{At: a.EndedAt, Kind: "state", Text: words + " before this"}}
		}
		return []Entry{{At: a.EndedAt, Kind: "state", Text: words + " in all"}}
	}
	return nil
}

// waiting is dated by the last thing that is known to have come before the wait.
func waiting(todo queue.Story) Entry {
	times := []time.Time{todo.CreatedAt, todo.ReadyAt}
	for _, a := range todo.Attempts {
		times = append(times, a.EndedAt)
	}
	return Entry{At: slices.MaxFunc(times, time.Time.Compare), Kind: "state", Text: "Waiting for " + todo.WaitsFor(), Until: todo.NotBefore, Tone: ongoing}
}
