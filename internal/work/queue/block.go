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
// paused or has a cap, so that the claims of all replicas are counted in turn.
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

// countClaim blocks e if the claim that tx has just made was the last that its cap allows.
func (q *Queue) countClaim(ctx context.Context, tx *db.Tx, e *endpoint.Endpoint) error {
	until, err := cappedUntil(ctx, tx, e, q.Clock.Now())
	if err != nil || until.Equal(e.CappedUntil) {
		return err
	}
	return q.Endpoints.Cap(tx, e, until)
}

// EndpointChanged follows a change of the cap. Claims from before it count too.
func EndpointChanged(ctx context.Context, tx *db.Tx, e *endpoint.Endpoint, now time.Time) (err error) {
	e.CappedUntil, err = cappedUntil(ctx, tx, e, now)
	return err
}

// cappedUntil returns when the oldest claim that fills e's cap leaves the
// window, or the zero time if there is room.
func cappedUntil(ctx context.Context, tx *db.Tx, e *endpoint.Endpoint, now time.Time) (time.Time, error) {
	if e.MaxClaimsPerHour == 0 {
		return time.Time{}, nil
	}
	// A queue that is no longer granted had its claims all the same.
	queues, err := db.Distinct(ctx, tx, "queue", "attempts", `endpoint_id = $1`, e.ID)
	if err != nil {
		return time.Time{}, err
	}
	// One at a time, or PostgreSQL reads all the endpoint's attempts.
	var claims []time.Time
	for _, name := range queues {
		latest, err := db.Values[time.Time](ctx, tx, `SELECT claimed_at FROM attempts WHERE endpoint_id = $1 AND queue = $2 AND claimed_at > $3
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
