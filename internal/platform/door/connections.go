package door

import (
	"container/list"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	// maxUnproven bounds the connections on which no request has authenticated yet.
	maxUnproven = 512
	// grace is how long one of them is left alone. New ones wait in the kernel's
	// queue meanwhile, so that a burst of real senders loses nothing.
	grace = 500 * time.Millisecond
)

// connections is those that are unproven. They are in two lists, each with the
// oldest first, and room is made in the longer. So neither idle connections nor
// slow bodies can push out the other kind.
type connections struct {
	byConn sync.Map // of *connection
	closed prometheus.Counter

	mu         sync.Mutex
	idle, busy list.List
	// checking is those that wait for our check of their first credential. They count, but are not closed.
	checking list.List
}

type connection struct {
	net.Conn
	proven, checked atomic.Bool
	// in is nil once it is proven or closed.
	in    *list.List
	at    *list.Element
	since time.Time
}

type connectionKey struct{}

// Guard bounds a server's unproven connections. It must be called before s serves.
func (d *Door) Guard(s *http.Server) {
	cs := &d.conns
	s.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		cs.makeRoom() // on the goroutine that accepts
		c := &connection{Conn: conn}
		cs.byConn.Store(conn, c)
		cs.mu.Lock()
		defer cs.mu.Unlock()
		c.moveTo(&cs.idle)
		return context.WithValue(ctx, connectionKey{}, c)
	}
	s.ConnState = cs.follow
	// Load balancers and browsers open connections ahead of need. Shutdown would
	// wait five seconds for each, although it serves no request that comes so late.
	s.RegisterOnShutdown(func() {
		cs.mu.Lock()
		defer cs.mu.Unlock()
		for cs.idle.Len() > 0 {
			cs.idle.Front().Value.(*connection).cut()
		}
	})
}

// Proved says that a request has authenticated. Its connection is then never closed to make room.
func (d *Door) Proved(r *http.Request) {
	if c, ok := r.Context().Value(connectionKey{}).(*connection); ok && !c.proven.Load() {
		c.proven.Store(true)
		d.conns.forget(c)
	}
}

// spare keeps a request's connection open until done, and then gives it its grace
// anew. Else a slow database would cost a burst of real senders their deliveries.
// It does so only once for a connection, or a stranger's could stay for ever.
func (cs *connections) spare(r *http.Request) (done func()) {
	c, ok := r.Context().Value(connectionKey{}).(*connection)
	if !ok || c.checked.Swap(true) {
		return func() {}
	}
	move := func(to *list.List) {
		cs.mu.Lock()
		defer cs.mu.Unlock()
		if c.in != nil {
			c.moveTo(to)
			c.since = time.Now()
		}
	}
	move(&cs.checking)
	return func() { move(&cs.busy) }
}

func (cs *connections) follow(conn net.Conn, state http.ConnState) {
	found, unproven := cs.byConn.Load(conn)
	if !unproven {
		return
	}
	c, to := found.(*connection), &cs.idle
	switch state {
	case http.StateClosed, http.StateHijacked:
		cs.forget(c)
		return
	case http.StateActive: // its headers have all come
		to = &cs.busy
	default:
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if c.in != nil {
		c.moveTo(to)
	}
}

func (cs *connections) forget(c *connection) {
	cs.byConn.Delete(c.Conn)
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c.moveTo(nil)
}

func (cs *connections) makeRoom() {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for cs.idle.Len()+cs.busy.Len()+cs.checking.Len() >= maxUnproven {
		longer := &cs.idle
		if cs.busy.Len() > cs.idle.Len() {
			longer = &cs.busy
		}
		if first := longer.Front(); first != nil && time.Since(first.Value.(*connection).since) >= grace {
			first.Value.(*connection).cut()
			cs.closed.Inc()
			continue
		}
		cs.mu.Unlock()
		time.Sleep(grace / 100)
		cs.mu.Lock()
	}
}

// moveTo puts it at the end of a list, or in none. It keeps its age, or one that
// asks again and again would never be old enough to close.
func (c *connection) moveTo(to *list.List) {
	if c.in != nil {
		c.in.Remove(c.at)
	} else {
		c.since = time.Now()
	}
	if c.in = to; to != nil {
		c.at = to.PushBack(c)
	}
}

func (c *connection) cut() {
	c.moveTo(nil)
	conn := c.Conn
	if secure, ok := conn.(*tls.Conn); ok { // closing that would wait to say goodbye
		conn = secure.NetConn()
	}
	_ = conn.Close()
}
