package hook

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/id"
)

const (
	// ReviewEvery is how often ReviewSubscriptions should run.
	ReviewEvery  = 5 * time.Second
	maxFarewells = 1024

	// ForbiddenCode is the extension's error code for access that is missing or has ended.
	ForbiddenCode = -32024
	accessRevoked = "Access revoked"
)

// farewell tells a client that its subscription is gone. It is a hint like any other:
// if it is lost, the next refresh says the same.
type farewell struct {
	row
	reason string
}

// TokenEnded ends all of an endpoint's subscriptions, since its OAuth grants end with its token.
func (h *Hooks) TokenEnded(ctx context.Context, tx *db.Tx, endpointID string) error {
	return h.revoke(ctx, tx, endpointID, func(*row) bool { return true })
}

// EndpointChanged ends the subscriptions that have lost their verb, or a queue that they name.
func (h *Hooks) EndpointChanged(ctx context.Context, tx *db.Tx, e *endpoint.Endpoint) error {
	return h.revoke(ctx, tx, e.ID, func(r *row) bool { return !r.allowedBy(e) })
}

// ReviewSubscriptions removes those that have lapsed, and ends those whose OAuth grant has.
// A grant can end with no write, as when its person is no longer admitted. Neither
// kind is called while it waits for this.
func (h *Hooks) ReviewSubscriptions(ctx context.Context) error {
	rows, err := db.All(ctx, h.DB, func(r *row) []any { return []any{&r.endpointID, &r.event, &r.grantID, &r.refreshBefore} },
		`SELECT endpoint_id, event, grant_id, refresh_before FROM notify_hooks WHERE refresh_before IS NOT NULL`)
	if err != nil {
		return err
	}
	ended, err := h.endedGrants(ctx, rows...)
	for i := 0; err == nil && i < len(rows); i++ {
		if r := &rows[i]; r.lapsed(h.Clock.Now()) || ended[r.grantID] {
			err = h.DB.Tx(ctx, func(tx *db.Tx) error {
				return h.revoke(ctx, tx, r.endpointID, func(r *row) bool { return ended[r.grantID] })
			})
		}
	}
	return err
}

// endedGrants returns those of the rows' OAuth grants that are no longer in force.
func (h *Hooks) endedGrants(ctx context.Context, rows ...row) (map[string]bool, error) {
	ended := map[string]bool{}
	for _, r := range rows {
		if r.grantID != "" {
			ended[r.grantID] = true
		}
	}
	if len(ended) == 0 {
		return nil, nil
	}
	live, err := h.GrantsInForce(ctx, slices.Collect(maps.Keys(ended)))
	for _, grantID := range live {
		delete(ended, grantID)
	}
	return ended, err
}

// checkGrant returns db.ErrNoRows for a subscription that is as good as gone.
func (h *Hooks) checkGrant(ctx context.Context, r *row) error {
	ended, err := h.endedGrants(ctx, *r)
	if err == nil && ended[r.grantID] {
		return db.ErrNoRows
	}
	return err
}

func (h *Hooks) revoke(ctx context.Context, tx *db.Tx, endpointID string, ends func(*row) bool) error {
	live, err := h.lockSubscriptions(ctx, tx, endpointID)
	for i := range live {
		if ends(&live[i]) {
			h.terminate(tx, &live[i], accessRevoked)
		}
	}
	return err
}

// terminate removes a subscription that its client still counts on, and tells it, unless it is not to be called.
func (h *Hooks) terminate(tx *db.Tx, r *row, reason string) {
	r.delete(tx)
	h.count(tx, stepTerminated)
	if h.off() || r.disabledReason == byOwner || r.lapsed(h.Clock.Now()) {
		return
	}
	tx.AfterCommit(func() {
		h.metrics.inMemory.Inc()
		select {
		case h.farewells <- farewell{*r, reason}:
		default:
			h.metrics.inMemory.Dec()
		}
	})
}

func (d *Dispatcher) farewellLoop() {
	for {
		select {
		case f := <-d.farewells:
			d.running.Go(func() { d.sayFarewell(f) })
		case <-d.closing:
			return
		}
	}
}

func (d *Dispatcher) sayFarewell(f farewell) {
	defer d.metrics.inMemory.Dec()
	messageID := id.New("msg_terminated", d.Clock.Now())
	body := fmt.Appendf(nil, `{"type":"terminated","error":{"code":%d,"message":"Forbidden","data":{"reason":%q}}}`, ForbiddenCode, f.reason)
	for attempt := 0; ; attempt++ {
		res := d.attempt(&f.row, messageID, body, db.Now(d.Clock))
		if !res.retryable || attempt == len(retryWaits) || !d.awaitRetry(attempt) {
			return
		}
	}
}
