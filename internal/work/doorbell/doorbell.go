// Package doorbell tells a live MCP client that work is waiting.
//
// Nothing is routed between replicas. Whichever has a client of the endpoint
// works out from the queue what is due a ring, and records the ring under a lock
// before it sends it. So each goes to one client, and a crash leaves nothing to make up for.
package doorbell

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/work/queue"
)

const (
	// maxClients is per endpoint and replica.
	maxClients = 256
	// lookAgain is how often an endpoint whose work has all been rung is looked
	// at for repeats. New work does not wait for it, unless its signal was lost.
	lookAgain = 10 * time.Second
)

// Config is what Doorbells is made of.
type Config struct {
	DB        *db.DB
	Clock     clockwork.Clock
	Log       *slog.Logger
	Metrics   prometheus.Registerer
	Endpoints *endpoint.Endpoints
	Queue     *queue.Queue
}

// Doorbells is the rings of one instance, and the clients on this replica.
type Doorbells struct {
	Config
	metrics metrics

	// life ends when the server stops, and every client with it.
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu    sync.RWMutex
	bells map[string]*bell // by endpoint id, while it has clients here
	// marked is until when each endpoint is marked as having a channel here.
	marked map[string]time.Time
}

// New returns the doorbells stored in c.DB. Call Poll and Settle regularly, and Close at the end.
func New(c Config) *Doorbells {
	d := &Doorbells{Config: c, metrics: newMetrics(c.Metrics), bells: map[string]*bell{}}
	d.life, d.end = context.WithCancel(context.Background())
	return d
}

// Client is one open event stream.
type Client struct {
	// Rings is what to send it.
	Rings chan wire.Doorbell
	// Gone is closed when the stream should end.
	Gone <-chan struct{}

	who     access.Caller
	channel bool
	drop    context.CancelFunc
}

// Attach adds a client, which is rung at once if work is pending. channel marks
// one that is known to act on rings: most MCP clients open a stream and ignore
// them. Call detach when the stream ends.
func (d *Doorbells) Attach(who access.Caller, channel bool) (c *Client, detach func(), err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	endpointID := who.EndpointID()
	b := d.bells[endpointID]
	switch {
	case d.life.Err() != nil:
		return nil, nil, &fault.Error{Code: fault.Unavailable, Message: "the server is stopping", RetryAfter: time.Second}
	case b == nil:
		b = d.startBell()
		d.bells[endpointID] = b
	case len(b.clients) >= maxClients:
		return nil, nil, &fault.Error{Code: fault.RateLimited, RetryAfter: time.Minute,
			Message: fmt.Sprintf("this endpoint has %d event streams open; close some", maxClients)}
	}
	life, drop := context.WithCancel(d.life)
	c = &Client{Rings: make(chan wire.Doorbell, burst), Gone: life.Done(), who: who, channel: channel, drop: drop}
	b.clients = append(b.clients, c)
	if channel || !slices.ContainsFunc(b.clients, isChannel) {
		b.newcomer = c
	}
	b.kick()
	d.metrics.clients.Inc()
	return c, func() { d.detach(endpointID, b, c) }, nil
}

func isChannel(c *Client) bool { return c.channel }

func (d *Doorbells) detach(endpointID string, b *bell, c *Client) {
	d.mu.Lock()
	defer d.mu.Unlock()
	c.drop()
	d.metrics.clients.Dec()
	b.clients = slices.DeleteFunc(b.clients, func(other *Client) bool { return other == c })
	if len(b.clients) == 0 {
		delete(d.bells, endpointID)
		b.stop()
	}
}

// SeenClients returns the endpoints that have a client on this replica.
func (d *Doorbells) SeenClients() map[string]bool {
	d.mu.RLock()
	defer d.mu.RUnlock()
	seen := make(map[string]bool, len(d.bells))
	for endpointID := range d.bells {
		seen[endpointID] = true
	}
	return seen
}

// Wake has the endpoint's clients rung if work waits. It runs on the ingest path, so it never waits.
func (d *Doorbells) Wake(endpointID string) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	if b := d.bells[endpointID]; b != nil {
		b.kick()
	}
}

// Poll starts the repeats that are due, and the rings whose signal was lost,
// with one query for all the endpoints that have clients here.
func (d *Doorbells) Poll(ctx context.Context) error {
	var ids, withChannel []string
	now := d.Clock.Now()
	d.mu.RLock()
	for endpointID, b := range d.bells {
		if !now.Before(b.nextLook) {
			ids = append(ids, endpointID)
		}
		if slices.ContainsFunc(b.clients, isChannel) {
			withChannel = append(withChannel, endpointID)
		}
	}
	d.mu.RUnlock()
	unmarked := d.markChannels(ctx, withChannel)
	busy, err := d.Queue.Claimable(ctx, ids)
	for _, e := range busy {
		if e.In {
			d.Wake(e.ID)
		}
	}
	return errors.Join(unmarked, err)
}

// Close ends every stream, now and from now on.
func (d *Doorbells) Close() {
	d.mu.Lock()
	d.end()
	d.mu.Unlock()
	d.running.Wait()
}
