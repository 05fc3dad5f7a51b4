package queue

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// capWindow is the hour of max_claims_per_hour. It slides.
const capWindow = time.Hour

// Hold says why nothing was claimed, whether or not work is pending.
type Hold struct {
	Held     string    `json:"held,omitempty" enum:"paused,capped,out" doc:"Claims are waiting. Only the owner can lift a pause or the hourly cap."`
	Reason   string    `json:"reason,omitempty"`
	ResumeAt time.Time `json:"resume_at,omitzero" doc:"When the cap lets the next claim through."`
}

// holdOn returns what keeps e from claiming, or nil.
func holdOn(e endpoint.Endpoint, onlyIfIn bool, now time.Time) *Hold {
	switch {
	case e.Paused:
		return &Hold{Held: "paused", Reason: "the endpoint is paused; its work waits until its owner resumes it"}
	case now.Before(e.CappedUntil):
		return &Hold{Held: "capped", ResumeAt: e.CappedUntil, Reason: fmt.Sprintf(
			"the endpoint has reached its hourly cap of %d; the next claim can be made at %s", e.MaxClaimsPerHour, e.CappedUntil.Format(time.RFC3339))}
	case onlyIfIn && e.Presence == endpoint.Out:
		return &Hold{Held: endpoint.Out, Reason: "the endpoint is out; its work waits until it is clocked in or its shift starts"}
	}
	return nil
}

// heldError carries a Hold out of a transaction. A claim by id answers with its fault.
type heldError struct {
	Hold
	now time.Time
}

func (e heldError) Error() string { return e.Reason }

func (e heldError) Unwrap() error {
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
	e, err := q.endpoints.Lock(ctx, tx, r.endpointID)
	if err != nil {
		return nil, err
	}
	now := db.Now(q.clock)
	if hold := holdOn(e, false, now); hold != nil {
		return nil, heldError{*hold, now}
	}
	return &e, nil
}

// count closes e if the claim that tx has just made was the last that its cap allows.
func (q *Queue) count(ctx context.Context, tx *db.Tx, e *endpoint.Endpoint) error {
	until, err := q.cappedUntil(ctx, tx, e)
	if err != nil || until.Equal(e.CappedUntil) {
		return err
	}
	return q.endpoints.Cap(tx, e, until)
}

// recount follows a change of the cap. Claims from before it count too.
func (q *Queue) recount(ctx context.Context, tx *db.Tx, e *endpoint.Endpoint) (err error) {
	e.CappedUntil, err = q.cappedUntil(ctx, tx, e)
	return err
}

// cappedUntil returns when the oldest claim that fills e's cap leaves the
// window, or the zero time if there is room.
func (q *Queue) cappedUntil(ctx context.Context, tx *db.Tx, e *endpoint.Endpoint) (time.Time, error) {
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
			ORDER BY claimed_at DESC LIMIT $4`, e.ID, name, q.clock.Now().Add(-capWindow), e.MaxClaimsPerHour)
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
