package endpoint

import (
	"cmp"
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
)

// The states of presence.
const (
	In  = "in"
	Out = "out"
)

// Why an endpoint is back.
const (
	ByClockIn     = "clock_in"
	ByShiftStart  = "shift_start"
	ByOverrideEnd = "override_end"
	ByOwner       = "operator"
	// ByReopening is the end of a pause, or of the wait for the hourly cap or the budget.
	ByReopening = "catch_up"
)

// Availability says whether an endpoint may claim, and whether it gets hints. It
// goes by what is stored and not by a clock, so replicas agree on whether a hint
// was muted, and the transaction that brings it back can make up for all that were.
type Availability struct {
	Presence string `json:"presence" enum:"in,out" doc:"While it is out, doorbells and hooks wait. Claims do not."`
	Paused   bool   `json:"paused" doc:"Claims, doorbells and hooks wait until its owner resumes it."`
	Limit
	// OpenSince is when it last came back from a pause, a cap or a time out. The
	// end of one that the owner arranged counts even if the endpoint stays out.
	OpenSince time.Time `json:"-"`
	// OpenedByAgent is set if that was the agent's own doing.
	OpenedByAgent bool `json:"-"`
}

// Limit is what an endpoint's hourly cap and its budget have made of its runs.
type Limit struct {
	CappedUntil time.Time `json:"capped_until,omitzero" doc:"It has used max_claims_per_hour or max_cost_per_day, and is as if paused until then."`
	OverBudget  bool      `json:"over_budget,omitempty" doc:"It is max_cost_per_day that it has used."`
	// SpentUntil is when the budget has room, leaving aside the running attempts that have reported no cost.
	SpentUntil time.Time `json:"-"`
}

// Reached names the limit that CappedUntil is for.
func (l Limit) Reached() string {
	if l.OverBudget {
		return "daily budget"
	}
	return "hourly cap"
}

// AvailabilityColumns goes with Availability.Fields, for a table that is called e.
const AvailabilityColumns = `e.presence, e.paused, e.capped_until, e.over_budget, e.spent_until, e.open_since, e.opened_by_agent`

// Fields returns the places for AvailabilityColumns.
func (s *Availability) Fields() []any {
	return []any{&s.Presence, &s.Paused, &s.CappedUntil, &s.OverBudget, &s.SpentUntil, &s.OpenSince, &s.OpenedByAgent}
}

// Blocked reports whether claims wait, and every hint with them.
func (s Availability) Blocked() bool { return s.Paused || !s.CappedUntil.IsZero() }

// Muted reports whether hints that heed presence wait.
func (s Availability) Muted() bool { return s.Blocked() || s.Presence == Out }

// Return is the end of a pause, a cap or a time out.
type Return struct {
	EndpointID string
	At         time.Time
	// Reopened is set if it is no longer blocked.
	Reopened bool
	// Reason is set if it is no longer muted either.
	Reason string
}

// StoreAvailability works out and stores the availability of e, which tx has locked and
// which was as before. reason is for a return that the clock alone would not have caused.
func (s *Endpoints) StoreAvailability(tx *db.Tx, e *Endpoint, before Availability, reason string) error {
	now := db.Now(s.Clock)
	p, err := e.presenceAt(now)
	if err != nil {
		return err
	}
	byAgent := reason == ByClockIn || reason == "" && e.OutByAgent()
	if p.Cause != causeOverride {
		if !e.override.until.IsZero() && !now.Before(e.override.until) {
			reason = cmp.Or(reason, ByOverrideEnd)
		}
		if e.override.state == Out && e.override.byOwner {
			e.OpenSince = now
		}
		e.override = override{}
	}
	e.Presence = p.State
	if !now.Before(e.CappedUntil) {
		e.Limit = Limit{}
	}
	r := Return{EndpointID: e.ID, At: now, Reopened: before.Blocked() && !e.Blocked()}
	if r.Reopened {
		e.OpenSince = now
	}
	if before.Muted() && !e.Muted() {
		e.OpenSince, e.OpenedByAgent, r.Reason = now, byAgent, ByReopening
		if before.Presence == Out {
			r.Reason = cmp.Or(reason, ByShiftStart)
		}
	}
	o := e.override
	tx.Exec(`UPDATE endpoints SET presence = $2, paused = $3, capped_until = $4, open_since = $5, shift = $6,
		override = $7, override_by_owner = $8, override_at = $9, override_until = $10, restand_at = $11, opened_by_agent = $12,
		over_budget = $13, spent_until = $14 WHERE id = $1`,
		e.ID, e.Presence, e.Paused, e.CappedUntil, e.OpenSince, e.Shift, o.state, o.byOwner, o.at, o.until, sooner(p.ends, e.CappedUntil), e.OpenedByAgent,
		e.OverBudget, e.SpentUntil)
	if r.Reopened || r.Reason != "" {
		for _, f := range s.Dependents.Returned {
			f(tx, r)
		}
	}
	return nil
}

// sooner takes the zero time for never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// updateBatch keeps a transaction short when many shifts begin at once.
const updateBatch = 100

// UpdateAvailability carries out the shift edges, ends of overrides and ends of caps that
// are due. Every replica may run it: each change is made by one.
func (s *Endpoints) UpdateAvailability(ctx context.Context) error {
	const due = `WHERE restand_at <= $1 AND revoked_at IS NULL`
	for {
		now := db.Now(s.Clock)
		some, err := db.Value[bool](ctx, s.DB, `SELECT EXISTS (SELECT 1 FROM endpoints `+due+`)`, now)
		if err != nil || !some {
			return err
		}
		var found []Endpoint
		err = s.DB.Tx(ctx, func(tx *db.Tx) (err error) {
			found, err = s.all(ctx, tx, due+` ORDER BY restand_at LIMIT $2 FOR NO KEY UPDATE SKIP LOCKED`, now, updateBatch)
			for i := 0; err == nil && i < len(found); i++ {
				err = s.StoreAvailability(tx, &found[i], found[i].Availability, "")
			}
			return err
		})
		if err != nil || len(found) < updateBatch {
			return err
		}
	}
}
