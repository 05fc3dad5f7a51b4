package queue

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/wire"
)

// capWindow is the hour of max_claims_per_hour. It slides.
const capWindow = time.Hour

// blockOn returns what keeps e from claiming, or nil.
func blockOn(e endpoint.Endpoint, onlyIfIn bool, now time.Time) *wire.Block {
	switch {
	case e.Paused:
		return &wire.Block{BlockedBy: "paused", Reason: "the endpoint is paused; its work waits until its owner resumes it"}
	case now.Before(e.CappedUntil) && e.OverBudget:
		reason := "the endpoint has reached its budget of %s a day; the next claim can be made at %s"
		if !now.Before(e.SpentUntil) {
			reason = "the endpoint's running attempts may use the rest of its budget of %s a day; the next claim can be made once they report less, or at %s"
		}
		return &wire.Block{BlockedBy: "budget", ResumeAt: e.CappedUntil, Reason: fmt.Sprintf(reason, e.MaxCostPerDay, e.CappedUntil.Format(time.RFC3339))}
	case now.Before(e.CappedUntil):
		return &wire.Block{BlockedBy: "capped", ResumeAt: e.CappedUntil, Reason: fmt.Sprintf(
			"the endpoint has reached its hourly cap of %d; the next claim can be made at %s", e.MaxClaimsPerHour, e.CappedUntil.Format(time.RFC3339))}
	case onlyIfIn && e.Presence == endpoint.Out:
		return &wire.Block{BlockedBy: endpoint.Out, Reason: "the endpoint is out; its work waits until it is clocked in or its shift starts"}
	}
	return nil
}

// blockedError carries a Block out of a transaction. A claim by id answers with its fault.
type blockedError struct {
	wire.Block
	now time.Time
}

func (e blockedError) Error() string { return e.Reason }

func (e blockedError) Unwrap() error {
	if e.ResumeAt.IsZero() {
		return fault.New(fault.Conflict, "%s", e.Reason)
	}
	return &fault.Error{Code: fault.RateLimited, Message: e.Reason, RetryAfter: e.ResumeAt.Sub(e.now)}
}

// admit locks the endpoint of a todo that is about to be claimed, if it is
// paused or has a cap or a budget, so that the claims of all replicas are counted in turn.
// It returns nil for an endpoint with no such limit.
func (q *Queue) admit(ctx context.Context, tx *db.Tx, r *row) (*endpoint.Endpoint, error) {
	if !r.limited {
		return nil, nil
	}
	e, err := q.Endpoints.Lock(ctx, tx, r.endpointID)
	if err != nil {
		return nil, err
	}
	now := db.Now(q.Clock)
	if block := blockOn(e, false, now); block != nil {
		return nil, blockedError{*block, now}
	}
	return &e, nil
}

// recount blocks or frees e, which tx has locked, after a claim or a change in what its runs cost.
func (q *Queue) recount(ctx context.Context, tx *db.Tx, e *endpoint.Endpoint) error {
	before := e.Availability
	if err := q.setLimit(ctx, tx, e, q.Clock.Now()); err != nil || e.Limit == before.Limit {
		return err
	}
	return q.Endpoints.StoreAvailability(tx, e, before, "")
}

// EndpointChanged follows a change of the cap or the budget. Runs from before it count too.
func (q *Queue) EndpointChanged(ctx context.Context, tx *db.Tx, e *endpoint.Endpoint, now time.Time) error {
	if e.MaxCostPerDay > 0 {
		if err := countEarlierRuns(ctx, tx, e.ID, now); err != nil {
			return err
		}
	}
	return q.setLimit(ctx, tx, e, now)
}

// setLimit changes e in memory, and tells of a budget that it finds newly spent.
func (q *Queue) setLimit(ctx context.Context, tx *db.Tx, e *endpoint.Endpoint, now time.Time) (err error) {
	wasSpent := now.Before(e.SpentUntil)
	e.Limit, err = limitOf(ctx, tx, e, now)
	if err == nil && !wasSpent && now.Before(e.SpentUntil) {
		q.BudgetReached(tx, *e)
		tx.AfterCommit(q.metrics.budgetsReached.Inc)
	}
	return err
}

// limitOf works out what e's hourly cap and its budget make of its runs.
func limitOf(ctx context.Context, q db.Querier, e *endpoint.Endpoint, now time.Time) (l endpoint.Limit, err error) {
	l.CappedUntil, err = cappedUntil(ctx, q, e, now)
	if err != nil || e.MaxCostPerDay == 0 {
		return l, err
	}
	day, err := lastDay(ctx, q, e.ID, now)
	// A running attempt takes its room at once, or any number could start together.
	until := fullUntil(day, e.MaxCostPerDay, true)
	l.OverBudget, l.SpentUntil = !until.IsZero(), fullUntil(day, e.MaxCostPerDay, false)
	if until.After(l.CappedUntil) {
		l.CappedUntil = until
	}
	return l, err
}

// claimedQueues includes those that are no longer granted, which had their claims all the same.
func claimedQueues(ctx context.Context, q db.Querier, endpointID string) ([]string, error) {
	return db.Distinct(ctx, q, "queue", "attempts", `endpoint_id = $1`, endpointID)
}

// cappedUntil returns when the oldest claim that fills e's cap leaves the
// window, or the zero time if there is room.
func cappedUntil(ctx context.Context, q db.Querier, e *endpoint.Endpoint, now time.Time) (time.Time, error) {
	if e.MaxClaimsPerHour == 0 {
		return time.Time{}, nil
	}
	queues, err := claimedQueues(ctx, q, e.ID)
	if err != nil {
		return time.Time{}, err
	}
	// One at a time, or PostgreSQL reads all the endpoint's attempts.
	var claims []time.Time
	for _, name := range queues {
		latest, err := db.Values[time.Time](ctx, q, `SELECT claimed_at FROM attempts WHERE endpoint_id = $1 AND queue = $2 AND claimed_at > $3
			ORDER BY claimed_at DESC LIMIT $4`, e.ID, name, now.Add(-capWindow), e.MaxClaimsPerHour)
		if err != nil {
			return time.Time{}, err
		}
		claims = append(claims, latest...)
	}
	if len(claims) < e.MaxClaimsPerHour {
		return time.Time{}, nil
	}
	slices.SortFunc(claims, time.Time.Compare)
	return claims[len(claims)-e.MaxClaimsPerHour].Add(capWindow), nil
}
