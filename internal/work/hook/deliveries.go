package hook

import (
	"maps"
	"slices"
	"time"
)

const (
	// hookWidth is each hook's own share of deliveries in flight. Hooks share
	// no workers, so a receiver that hangs delays only itself.
	hookWidth = 4
	// ownerWidth keeps one owner's hooks from using up the server's sockets.
	// Past it each hook still gets one, so dead hooks cannot starve a live one.
	ownerWidth = 1024
	// perMinute bounds todo.ready notifications per hook, and so the memory that it takes.
	perMinute = 120
)

// deliveries is one hook's deliveries on this replica. Dispatcher.mu guards it.
type deliveries struct {
	hookID, ownerID string
	running         int
	waiting         []*notice
	// admitted is when each todo.ready of the last minute came in.
	admitted []time.Time
}

// admit applies the rate limit over a sliding minute. A token bucket would let
// through twice the limit after a quiet spell.
func (ds *deliveries) admit(now time.Time) bool {
	ds.expire(now)
	if len(ds.admitted) >= perMinute || len(ds.waiting) >= perMinute {
		return false
	}
	ds.admitted = append(ds.admitted, now)
	return true
}

func (ds *deliveries) expire(now time.Time) {
	for len(ds.admitted) > 0 && now.Sub(ds.admitted[0]) >= time.Minute {
		ds.admitted = ds.admitted[1:]
	}
}

// offer starts a delivery, queues it behind the hook's others, or leaves it to
// the catch-up.
func (d *Dispatcher) offer(r *row, n *notice, now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	ds := d.byHook[r.id]
	if ds == nil {
		ds = &deliveries{hookID: r.id, ownerID: r.ownerID}
		d.byHook[r.id] = ds
	}
	if r.paused(now) || !d.place(ds, r, n, now) {
		d.drop(r, n)
		return
	}
	d.metrics.inMemory.Inc()
}

// place reports whether the hook had room for the notice.
func (d *Dispatcher) place(ds *deliveries, r *row, n *notice, now time.Time) bool {
	switch {
	case n.kind == typeReady && !ds.admit(now):
		return false
	case ds.running == 0, ds.running < hookWidth && d.inFlight[ds.ownerID] < ownerWidth:
		ds.running++
		d.inFlight[ds.ownerID]++
		d.running.Go(func() {
			d.deliver(ds.hookID, n, r)
			for next := d.next(ds); next != nil; next = d.next(ds) {
				d.deliver(ds.hookID, next, nil)
			}
		})
	case n.kind == typeReady:
		ds.waiting = append(ds.waiting, n)
	case len(ds.waiting) > 0 && ds.waiting[0].kind == typeBacklog:
		return false
	default: // a backlog speaks for more work, so it goes first
		ds.waiting = slices.Insert(ds.waiting, 0, n)
	}
	return true
}

// next ends a delivery. It returns the hook's next notice, or gives up the
// caller's place among its deliveries.
func (d *Dispatcher) next(ds *deliveries) *notice {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.metrics.inMemory.Dec()
	if len(ds.waiting) > 0 {
		n := ds.waiting[0]
		ds.waiting = ds.waiting[1:]
		return n
	}
	ds.waiting = nil
	ds.running--
	d.inFlight[ds.ownerID]--
	if d.inFlight[ds.ownerID] == 0 {
		delete(d.inFlight, ds.ownerID)
	}
	return nil
}

// drop leaves a notice to the hook's catch-up. One that r shows was not yet sent
// when r was read, so it already covers the work that was ready by then.
func (d *Dispatcher) drop(r *row, n *notice) {
	d.metrics.notifications.WithLabelValues(n.kind, dropped).Inc()
	if !r.catchUpCovers(n.since) {
		d.lose(r.id, n.since)
	}
}

func (d *Dispatcher) forgetIdleHooks(now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.byHook, func(_ string, ds *deliveries) bool {
		ds.expire(now)
		return ds.running == 0 && len(ds.admitted) == 0
	})
}
