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
	// ByReopening is the end of a pause, or of the wait for the hourly cap.
	ByReopening = "catch_up"
)

// Standing is what holds back an endpoint's hints, and its claims. It goes by
// what is stored and not by a clock, so replicas agree on whether a hint was
// held, and the transaction that ends the hold can make up for all that were.
type Standing struct {
	Presence    string    `json:"presence" enum:"in,out" doc:"While it is out, doorbells and hooks wait. Claims do not."`
	Paused      bool      `json:"paused" doc:"Claims, doorbells and hooks wait until its owner resumes it."`
	CappedUntil time.Time `json:"capped_until,omitzero" doc:"It has used max_claims_per_hour, and is as if paused until then."`
	// OpenSince is when the last hold of any kind ended. One that the owner
	// arranged counts even if the endpoint stays out.
	OpenSince time.Time `json:"-"`
	// OpenedByAgent is set if that was the agent's own doing.
	OpenedByAgent bool `json:"-"`
}

// StandingColumns goes with Standing.Fields, for a table that is called e.
const StandingColumns = `e.presence, e.paused, e.capped_until, e.open_since, e.opened_by_agent`

// Fields returns the places for StandingColumns.
func (s *Standing) Fields() []any {
	return []any{&s.Presence, &s.Paused, &s.CappedUntil, &s.OpenSince, &s.OpenedByAgent}
}

// Closed reports whether claims wait, and every hint with them.
func (s Standing) Closed() bool { return s.Paused || !s.CappedUntil.IsZero() }

// Held reports whether hints that heed presence wait.
func (s Standing) Held() bool { return s.Closed() || s.Presence == Out }

// Return is the end of a hold.
type Return struct {
	EndpointID string
	// Reopened is set if it is no longer closed.
	Reopened bool
	// Reason is set if it is no longer held at all.
	Reason string
}

// OnReturn calls f in the one transaction that ends a hold. Call it before any operation runs.
func (s *Endpoints) OnReturn(f func(*db.Tx, Return)) { s.onReturn = append(s.onReturn, f) }

// restand works out and stores the standing of e, which tx has locked and which
// stood as before. reason is for a return that the clock alone would not have caused.
func (s *Endpoints) restand(tx *db.Tx, e *Endpoint, before Standing, reason string) error {
	now := db.Now(s.clock)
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
	if e.Presence = p.State; !now.Before(e.CappedUntil) {
		e.CappedUntil = time.Time{}
	}
	r := Return{EndpointID: e.ID, Reopened: before.Closed() && !e.Closed()}
	if r.Reopened {
		e.OpenSince = now
	}
	if before.Held() && !e.Held() {
		if e.OpenSince, e.OpenedByAgent, r.Reason = now, byAgent, ByReopening; before.Presence == Out {
			r.Reason = cmp.Or(reason, ByShiftStart)
		}
	}
	o := e.override
	tx.Exec(`UPDATE endpoints SET presence = $2, paused = $3, capped_until = $4, open_since = $5, shift = $6,
		override = $7, override_by_owner = $8, override_at = $9, override_until = $10, restand_at = $11, opened_by_agent = $12 WHERE id = $1`,
		e.ID, e.Presence, e.Paused, e.CappedUntil, e.OpenSince, e.Shift, o.state, o.byOwner, o.at, o.until, sooner(p.ends, e.CappedUntil), e.OpenedByAgent)
	if r.Reopened || r.Reason != "" {
		for _, f := range s.onReturn {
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

// Cap closes e, which tx has locked, until the given time. The zero time opens it.
func (s *Endpoints) Cap(tx *db.Tx, e *Endpoint, until time.Time) error {
	before := e.Standing
	e.CappedUntil = until
	return s.restand(tx, e, before, "")
}

// restandBatch keeps a transaction short when many shifts begin at once.
const restandBatch = 100

// Restand carries out the shift edges, ends of overrides and ends of caps that
// are due. Every replica may run it: each change is made by one.
func (s *Endpoints) Restand(ctx context.Context) error {
	const due = `WHERE restand_at <= $1 AND revoked_at IS NULL`
	for {
		now := db.Now(s.clock)
		some, err := db.Value[bool](ctx, s.db, `SELECT EXISTS (SELECT 1 FROM endpoints `+due+`)`, now)
		if err != nil || !some {
			return err
		}
		var found []Endpoint
		err = s.db.Tx(ctx, func(tx *db.Tx) (err error) {
			found, err = s.all(ctx, tx, due+` ORDER BY restand_at LIMIT $2 FOR NO KEY UPDATE SKIP LOCKED`, now, restandBatch)
			for i := 0; err == nil && i < len(found); i++ {
				err = s.restand(tx, &found[i], found[i].Standing, "")
			}
			return err
		})
		if err != nil || len(found) < restandBatch {
			return err
		}
	}
}
