package hook

import (
	"maps"
	"slices"
	"time"
)

const (
	// laneWidth is each hook's own share of deliveries in flight. Hooks share
	// no workers, so a receiver that hangs delays only itself.
	laneWidth = 4
	// ownerWidth keeps one owner's hooks from using up the server's sockets.
	// Past it each hook still gets one, so dead hooks cannot starve a live one.
	ownerWidth = 1024
	// perMinute bounds todo.ready notifications per hook, and so a lane's memory.
	perMinute = 120
)

// lane is one hook's deliveries on this replica. Dispatcher.mu guards it.
type lane struct {
	hookID, ownerID string
	running         int
	waiting         []*notice
	// admitted is when each todo.ready of the last minute came in.
	admitted []time.Time
}

// admit applies the rate limit over a sliding minute. A token bucket would let
// through twice the limit after a quiet spell.
func (l *lane) admit(now time.Time) bool {
	l.expire(now)
	if len(l.admitted) >= perMinute || len(l.waiting) >= perMinute {
		return false
	}
	l.admitted = append(l.admitted, now)
	return true
}

func (l *lane) expire(now time.Time) {
	for len(l.admitted) > 0 && now.Sub(l.admitted[0]) >= time.Minute {
		l.admitted = l.admitted[1:]
	}
}

// offer starts a delivery, queues it behind the hook's others, or leaves it to
// the catch-up.
func (d *Dispatcher) offer(r *row, n *notice, now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	l := d.lanes[r.id]
	if l == nil {
		l = &lane{hookID: r.id, ownerID: r.ownerID}
		d.lanes[r.id] = l
	}
	if r.paused(now) || !d.place(l, r, n, now) {
		d.dropLocked(r, n)
		return
	}
	d.metrics.held.Inc()
}

// place reports whether the lane had room for the notice.
func (d *Dispatcher) place(l *lane, r *row, n *notice, now time.Time) bool {
	switch {
	case n.kind == typeReady && !l.admit(now):
		return false
	case l.running == 0, l.running < laneWidth && d.inFlight[l.ownerID] < ownerWidth:
		l.running++
		d.inFlight[l.ownerID]++
		d.running.Go(func() {
			d.deliver(l.hookID, n, r)
			for next := d.next(l); next != nil; next = d.next(l) {
				d.deliver(l.hookID, next, nil)
			}
		})
	case n.kind == typeReady:
		l.waiting = append(l.waiting, n)
	case len(l.waiting) > 0 && l.waiting[0].kind == typeBacklog:
		return false
	default: // a backlog speaks for more work, so it goes first
		l.waiting = slices.Insert(l.waiting, 0, n)
	}
	return true
}

// next ends a delivery. It returns the lane's next notice, or gives up the
// caller's place in it.
func (d *Dispatcher) next(l *lane) *notice {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.metrics.held.Dec()
	if len(l.waiting) > 0 {
		n := l.waiting[0]
		l.waiting = l.waiting[1:]
		return n
	}
	l.waiting = nil
	l.running--
	if d.inFlight[l.ownerID]--; d.inFlight[l.ownerID] == 0 {
		delete(d.inFlight, l.ownerID)
	}
	return nil
}

// drop leaves a notice to the hook's catch-up. A debt that r shows was unpaid
// when r was read, so it already covers the work that was ready by then.
func (d *Dispatcher) drop(r *row, n *notice) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.dropLocked(r, n)
}

func (d *Dispatcher) dropLocked(r *row, n *notice) {
	d.metrics.notifications.WithLabelValues(n.kind, dropped).Inc()
	if !r.owed(n.since) {
		d.hookDebts.add(r.id, n.since)
	}
}

func (d *Dispatcher) forgetIdleLanes(now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.lanes, func(_ string, l *lane) bool {
		l.expire(now)
		return l.running == 0 && len(l.admitted) == 0
	})
}
