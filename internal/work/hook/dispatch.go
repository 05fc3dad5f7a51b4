package hook

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/replica"
	"github.com/switchboard/switchboard/internal/work/queue"
)

const (
	// maxUnmatched bounds the todos that wait to be matched with hooks.
	maxUnmatched = 1024
	hooklessWait = 20 * time.Millisecond
	// closeGrace is how long a shutdown lets calls to receivers go on.
	closeGrace = 2 * time.Second
)

// Dispatcher sends this replica's notifications.
type Dispatcher struct {
	*Hooks
	replica *replica.Member
	// doubts is how many of the commits with a lost answer have been made good.
	doubts int64

	unmatched chan queue.Ready
	closing   chan struct{}
	// calls ends when deliveries must stop at once.
	calls      context.Context
	abortCalls context.CancelFunc
	running    sync.WaitGroup

	mu     sync.Mutex
	byHook map[string]*deliveries
	// inFlight counts deliveries by owner.
	inFlight map[string]int

	lossesMu sync.Mutex
	// losses is what lose has noted and Sweep has yet to store.
	losses map[string]time.Time
}

// Dispatch starts to send notifications for the todos that become ready on this
// replica. Call Sweep and Remind regularly, and Close at the end. If hooks are
// turned off, it only stores that a catch-up is due, for when they are on again.
func (h *Hooks) Dispatch(ctx context.Context, self *replica.Member) *Dispatcher {
	if h.off() {
		h.Log.Warn("notify hooks are off: none can be created, and existing ones are not called", "SWITCHBOARD_NOTIFY_HOOK_MAX", 0)
	}
	d := &Dispatcher{
		Hooks: h, replica: self,
		unmatched: make(chan queue.Ready, maxUnmatched), closing: make(chan struct{}),
		byHook: map[string]*deliveries{}, inFlight: map[string]int{}, losses: map[string]time.Time{},
	}
	d.calls, d.abortCalls = context.WithCancel(context.WithoutCancel(ctx))
	d.running.Go(d.matchLoop)
	d.running.Go(d.farewellLoop)
	return d
}

// Ready sends a hint for a todo. It runs on the ingest path, so it never waits.
func (d *Dispatcher) Ready(todo queue.Ready) {
	if d.off() {
		d.loseUnmatched(todo)
		return
	}
	d.metrics.inMemory.Inc()
	select {
	case d.unmatched <- todo:
	default:
		d.metrics.inMemory.Dec()
		d.metrics.notifications.WithLabelValues(typeReady, dropped).Inc()
		d.loseUnmatched(todo)
	}
}

func (d *Dispatcher) loseUnmatched(todos ...queue.Ready) {
	for _, todo := range todos {
		d.lose(todo.EndpointID, todo.At)
	}
}

func (d *Dispatcher) matchLoop() {
	var (
		batch []queue.Ready
		// hookless is the endpoints that had no hooks a moment ago. Their todos
		// wait until later fires, which spares a busy one a query per commit.
		hookless map[string]bool
		later    <-chan time.Time
	)
	for closing := false; !closing; {
		select {
		case todo := <-d.unmatched:
			batch = append(batch, todo)
			if hookless[todo.EndpointID] && len(batch) < maxUnmatched {
				continue
			}
		case <-later:
		case <-d.closing:
			closing = true
		}
		for range len(d.unmatched) {
			batch = append(batch, <-d.unmatched)
		}
		hookless = d.match(batch)
		if len(hookless) > 0 {
			later = time.After(hooklessWait)
		}
		d.metrics.inMemory.Sub(float64(len(batch)))
		batch = batch[:0]
	}
}

// match finds the hooks for all the todos that were waiting, with one query. It
// returns the endpoints that have none.
func (d *Dispatcher) match(todos []queue.Ready) (hookless map[string]bool) {
	if len(todos) == 0 {
		return nil
	}
	byEndpoint := map[string][]*row{}
	for _, todo := range todos {
		byEndpoint[todo.EndpointID] = nil
	}
	rows, err := db.All(d.calls, d.DB, (*row).fields, selectHooks+`WHERE h.endpoint_id = ANY($1)`, slices.Collect(maps.Keys(byEndpoint)))
	if err != nil {
		d.loseUnmatched(todos...)
		return nil
	}
	for i := range rows {
		byEndpoint[rows[i].endpointID] = append(byEndpoint[rows[i].endpointID], &rows[i])
	}
	now, hookless := d.Clock.Now(), map[string]bool{}
	for _, todo := range todos {
		hooks := byEndpoint[todo.EndpointID]
		if len(hooks) == 0 {
			hookless[todo.EndpointID] = true
			continue
		}
		n := readyNotice(todo)
		for _, r := range hooks {
			if n.concerns(r, now) {
				d.offer(r, n, now)
			}
		}
	}
	return hookless
}

// Close lets deliveries finish for a moment, and leaves a catch-up due for the
// rest. Call it once Sweep has returned. quiet says that nothing can make a todo
// ready any more; if something still can, the shutdown counts as a crash.
func (d *Dispatcher) Close(ctx context.Context, quiet bool) error {
	close(d.closing)
	abort := time.AfterFunc(closeGrace, d.abortCalls)
	d.running.Wait()
	abort.Stop()
	d.abortCalls()
	for range len(d.unmatched) {
		d.loseUnmatched(<-d.unmatched)
	}
	if err := errors.Join(d.storeLosses(ctx), d.settleDoubts(ctx)); err != nil || !quiet {
		return err // the replica's entry stays for others to find
	}
	return d.replica.Leave(ctx)
}
