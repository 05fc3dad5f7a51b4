package limit

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Turns shares a bounded amount, such as bytes or places, among owners. Each
// owner's calls wait in a line of their own, and the lines are served in turn. So
// a call waits for at most one turn of each other owner, whatever their backlog.
//
// The zero value lets each owner do one thing at a time, and bounds nothing else.
type Turns struct {
	// Total is what all owners may hold together, or 0 for no bound.
	Total int64
	// Each is what one owner may hold. The default is 1. A call that asks for more gets this much.
	Each int64
	// Company is set where every turn keeps a core busy, so that its owner rests after it.
	Company *Company

	mu      sync.Mutex
	held    int64
	waiting int
	owners  map[string]*line
	// ring is the lines that have a call waiting, the next first.
	ring []*line
}

// line exists only while its owner holds or waits.
type line struct {
	ownerID string
	held    int64
	calls   []*call
}

type call struct {
	n       int64
	granted chan struct{}
}

// Enter waits for one place, for work that cannot be called off.
func (t *Turns) Enter(ownerID string) (leave func()) {
	leave, _ = t.Take(context.Background(), ownerID, 1) // only the end of a context is an error
	return leave
}

// Take waits until the owner may hold n more, or ctx ends. What is free at once
// is given even if ctx has ended. Call release once.
func (t *Turns) Take(ctx context.Context, ownerID string, n int64) (release func(), err error) {
	n = min(n, t.each())
	c := &call{n, make(chan struct{})}
	t.mu.Lock()
	l := t.lineOf(ownerID)
	if len(l.calls) == 0 {
		t.ring = append(t.ring, l)
	}
	l.calls = append(l.calls, c)
	t.waiting++
	t.serve()
	t.mu.Unlock()

	select {
	case <-c.granted:
	case <-ctx.Done():
		if t.withdraw(l, c) {
			return nil, ctx.Err()
		}
	}
	began := time.Now()
	return func() { t.ReturnAndRest(ownerID, n, t.Company.Rest(ownerID, time.Since(began))) }, nil
}

// ReturnAndRest gives back n: for other owners at once, and for this one after the rest.
func (t *Turns) ReturnAndRest(ownerID string, n int64, rest time.Duration) {
	if rest == 0 {
		t.Return(ownerID, n)
		return
	}
	t.giveBack(ownerID, 0, n)
	time.AfterFunc(rest, func() { t.giveBack(ownerID, n, 0) })
}

// Try takes n if that is free now, for a bound at which nobody waits. Give it back with Return.
func (t *Turns) Try(ownerID string, n int64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.lineOf(ownerID)
	defer t.forgetIfIdle(l)
	if l.held+n > t.each() || !t.hasRoom(n) {
		return false
	}
	l.held, t.held = l.held+n, t.held+n
	return true
}

// Return gives back what Try took.
func (t *Turns) Return(ownerID string, n int64) { t.giveBack(ownerID, n, n) }

// giveBack frees so much of the owner's share, and so much of the total.
func (t *Turns) giveBack(ownerID string, share, total int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.lineOf(ownerID)
	l.held, t.held = l.held-share, t.held-total
	t.toBack(l) // whoever came during its turn goes first
	t.serve()
	t.forgetIfIdle(l)
}

// Load returns how much is held, and how many calls wait.
func (t *Turns) Load() (held int64, waiting int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.held, t.waiting
}

// serve passes over an owner who is at their own bound. It stops at one who
// lacks only room in the total, or smaller calls could keep that one waiting for ever.
func (t *Turns) serve() {
	for i := 0; i < len(t.ring); {
		l := t.ring[i]
		c := l.calls[0]
		switch {
		case l.held+c.n > t.each():
			i++
		case !t.hasRoom(c.n):
			return
		default:
			l.held, t.held, t.waiting, l.calls = l.held+c.n, t.held+c.n, t.waiting-1, l.calls[1:]
			t.toBack(l)
			close(c.granted)
		}
	}
}

// withdraw reports false if the call has been granted meanwhile.
func (t *Turns) withdraw(l *line, c *call) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.Index(l.calls, c)
	if i < 0 {
		return false
	}
	l.calls, t.waiting = slices.Delete(l.calls, i, i+1), t.waiting-1
	if len(l.calls) == 0 {
		t.toBack(l)
	}
	t.serve()
	t.forgetIfIdle(l)
	return true
}

// toBack moves a line to the end of the ring, or out of it if nothing waits there.
func (t *Turns) toBack(l *line) {
	if i := slices.Index(t.ring, l); i >= 0 {
		t.ring = slices.Delete(t.ring, i, i+1)
	}
	if len(l.calls) > 0 {
		t.ring = append(t.ring, l)
	}
}

func (t *Turns) lineOf(ownerID string) *line {
	if t.owners == nil {
		t.owners = map[string]*line{}
	}
	if t.owners[ownerID] == nil {
		t.owners[ownerID] = &line{ownerID: ownerID}
	}
	return t.owners[ownerID]
}

func (t *Turns) forgetIfIdle(l *line) {
	if l.held == 0 && len(l.calls) == 0 {
		delete(t.owners, l.ownerID)
	}
}

func (t *Turns) each() int64          { return max(t.Each, 1) }
func (t *Turns) hasRoom(n int64) bool { return t.Total == 0 || t.held+n <= t.Total }
