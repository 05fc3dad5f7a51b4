package doorbell

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/wire"
)

// Each ring may cost a model a turn. An endpoint gets burst of them at once and
// then one per refill, which stands for all that came in between.
const (
	burst  = 60
	refill = 10 * time.Second
)

// bell rings one endpoint's clients on this replica. Doorbells.mu guards its last three fields.
type bell struct {
	kicked chan struct{}
	stop   context.CancelFunc
	budget *rate.Limiter
	looks  prometheus.Gauge

	// clients has the one that was rung longest ago first.
	clients []*Client
	// newcomer has attached, and is yet to be rung for the work that was waiting.
	newcomer *Client
	nextLook time.Time
}

func (d *Doorbells) startBell() *bell {
	ctx, stop := context.WithCancel(d.life)
	b := &bell{kicked: make(chan struct{}, 1), stop: stop, budget: rate.NewLimiter(rate.Every(refill), burst), looks: d.metrics.looks}
	d.running.Go(func() {
		for failing := false; ; {
			select {
			case <-b.kicked:
			case <-ctx.Done():
				b.looks.Sub(float64(len(b.kicked)))
				return
			}
			err := d.look(ctx, b)
			if err != nil && !failing && ctx.Err() == nil {
				d.Log.Error("cannot ring a doorbell", "error", err)
			}
			failing = err != nil
			b.looks.Dec()
		}
	})
	return b
}

func (b *bell) kick() {
	b.looks.Inc()
	select {
	case b.kicked <- struct{}{}:
	default:
		b.looks.Dec()
	}
}

// look rings one client for whatever is due. If it cannot, the next Poll tries again.
func (d *Doorbells) look(ctx context.Context, b *bell) error {
	d.mu.Lock()
	c := b.pick()
	attached := c != nil && c == b.newcomer
	b.nextLook = time.Time{}
	d.mu.Unlock()
	now := d.Clock.Now()
	room := int(b.budget.TokensAt(now))
	if c == nil || room < 1 {
		return nil
	}
	if left, err := d.leftToChannel(ctx, c); left || err != nil {
		return err
	}
	who, err := d.Endpoints.Refresh(ctx, c.who)
	if fault.Is(err, fault.Forbidden) { // its token was rotated or revoked
		c.drop()
		b.kick()
		return nil
	} else if err != nil {
		return err
	}
	var notices []wire.Doorbell
	waiting := false
	if e := endpoint.Of(who); !e.Muted() && (who.May("claim") == nil || who.May("claim_next") == nil) {
		if notices, waiting, err = d.ring(ctx, e, attached, room); err != nil {
			return err
		}
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	if attached && b.newcomer == c {
		b.newcomer = nil
	}
	if waiting {
		b.nextLook = now.Add(lookAgain)
	}
	if i := slices.Index(b.clients, c); i >= 0 && len(notices) > 0 {
		b.clients = append(slices.Delete(b.clients, i, i+1), c)
	}
	b.budget.AllowN(now, len(notices))
	for _, n := range notices {
		select {
		case c.Rings <- n:
		default: // it has stopped reading, and is rung afresh if it comes back
			c.drop()
		}
	}
	return nil
}

// pick returns the client to ring next, or nil: a newcomer, else the channels
// in turn, else the others in turn.
func (b *bell) pick() *Client {
	var best *Client
	for _, c := range b.clients {
		select {
		case <-c.Gone:
			continue
		default:
		}
		if c == b.newcomer {
			return c
		}
		if best == nil || c.channel && !best.channel {
			best = c
		}
	}
	return best
}
