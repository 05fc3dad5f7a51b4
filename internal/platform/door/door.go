// Package door bounds a server's connections, and keeps requests that prove nothing from crowding out those that do.
// It goes by what has worked before and not by addresses alone, since behind a
// proxy all requests may come from one.
package door

import (
	"context"
	"hash/maphash"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/limit"
)

const (
	// maxKnown bounds the credentials that are remembered. Past it, all take one more turn.
	maxKnown = 50_000
	// patience is when a lookup stops waiting for its turn, as behind one whose connection has gone silent.
	patience = time.Second
	// Beyond so many refusals a second, each is put off by the stall, which slows whoever waits for answers.
	refusalRate, refusalBurst = 100, 1000
	stall                     = 250 * time.Millisecond
)

// Door is one server's.
type Door struct {
	clientAddr func(*http.Request) string
	// lookups is the database connections that unknown credentials may take. Addresses take turns.
	lookups  limit.Turns
	refusals *rate.Limiter
	refused  prometheus.Counter

	places     places
	turnedAway prometheus.Counter
	// longHeads is the requests whose headers are longer than usual. Networks take turns.
	longHeads limit.Turns

	seed  maphash.Seed
	mu    sync.RWMutex
	known map[uint64]struct{}
}

// New returns a Door. clientAddr says who sent a request, and personOf who an
// owner counts against. Owners may have so many connections.
func New(metrics prometheus.Registerer, clientAddr func(*http.Request) string, personOf func(ownerID string) string, connections int) *Door {
	d := &Door{
		clientAddr: clientAddr, lookups: limit.Turns{Total: 2}, refusals: rate.NewLimiter(refusalRate, refusalBurst),
		seed: maphash.MakeSeed(), known: map[uint64]struct{}{}, longHeads: limit.Turns{Total: 16, Each: 8},
		places: places{
			most: connections, began: time.Now(), personOf: personOf,
			networks: map[netip.Addr]*network{}, parties: map[party]*holding{}, callers: map[string]struct{}{},
		},
		turnedAway: promauto.With(metrics).NewCounter(prometheus.CounterOpts{
			Name: "switchboard_connections_refused_total", Help: "Requests that were answered with 503, as their owner had no place for another connection.",
		}),
		refused: promauto.With(metrics).NewCounter(prometheus.CounterOpts{
			Name: "switchboard_unauthenticated_total", Help: "Requests with no good key, token, session, webhook URL or signature.",
		}),
	}
	d.places.closed = promauto.With(metrics).NewCounter(prometheus.CounterOpts{
		Name: "switchboard_unproven_connections_closed_total", Help: "Connections that had never authenticated, and were closed to make room.",
	})
	limit.Watch(metrics, map[string]*limit.Turns{"lookups": &d.lookups, "long_headers": &d.longHeads})
	limit.WatchLoad(metrics, "strangers", func() (float64, int) { return d.places.load(hall) })
	limit.WatchLoad(metrics, "connections", func() (float64, int) { return d.places.load(inside) })
	return d
}

// Check calls authenticate, which decides every time. That is at once if the
// credential passed the last time, and else in its sender's turn.
func (d *Door) Check(r *http.Request, credential string, authenticate func() error) error {
	key := maphash.String(d.seed, credential)
	d.mu.RLock()
	_, known := d.known[key]
	d.mu.RUnlock()
	var err error
	if known {
		done := d.spare(r)
		err = authenticate()
		done()
	} else {
		d.LookUp(r, func() { err = authenticate() })
	}
	switch {
	case err == nil:
		d.Proved(r)
		if !known {
			d.remember(key, true)
		}
	case fault.Is(err, fault.Unauthorized):
		d.remember(key, false)
		d.Refused(r)
	}
	return err
}

func (d *Door) remember(key uint64, good bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !good {
		delete(d.known, key)
		return
	}
	if len(d.known) >= maxKnown {
		clear(d.known)
	}
	d.known[key] = struct{}{}
}

// LookUp runs a query for a request that has proved nothing, in its sender's turn.
func (d *Door) LookUp(r *http.Request, query func()) {
	defer d.spare(r)()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), patience)
	defer cancel()
	if leave, err := d.lookups.Take(ctx, d.clientAddr(r), 1); err == nil {
		defer leave()
	}
	query()
}

// Refused is called before a request is told that it failed to authenticate. In a
// flood it takes a moment, so the caller must hold nothing.
func (d *Door) Refused(r *http.Request) {
	d.refused.Inc()
	if c := connectionOf(r); c != nil {
		c.served.Store(true)
	}
	if !d.refusals.Allow() {
		select {
		case <-time.After(stall):
		case <-r.Context().Done():
		}
	}
}
