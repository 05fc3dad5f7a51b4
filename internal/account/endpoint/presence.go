package endpoint

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/duration"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/schedule"
)

const (
	// An agent that clocks in outside its shift stays for usualExtra, or for up
	// to longestExtra if it asks.
	usualExtra   = time.Hour
	longestExtra = 8 * time.Hour

	causeOverride = "override"
	causeShift    = "shift"
	causeDefault  = "default"
)

// override is a clock_in or a clock_out. It ends at until, if that is set, or
// at the first shift edge after at. No edge ends an owner's clock-out that has an until.
type override struct {
	state     string // empty if there is none
	byOwner   bool
	at, until time.Time
}

// Presence is whether an endpoint is in, and why.
type Presence struct {
	State        string    `json:"state" enum:"in,out" doc:"While it is out, doorbells and hooks wait. Claims do not."`
	Cause        string    `json:"cause" enum:"override,shift,default"`
	By           string    `json:"by,omitempty" enum:"agent,owner" doc:"Who set the override."`
	Until        time.Time `json:"until,omitzero" doc:"When the state will change, unless somebody clocks in or out."`
	OverrideEnds time.Time `json:"override_ends,omitzero" doc:"When the override itself ends. The shift may keep the state as it is for longer."`
	CutShort     bool      `json:"cut_short,omitempty" doc:"The shift's next edge ends the override sooner than was asked."`
	Shift        string    `json:"shift,omitempty"`
	Paused       bool      `json:"paused" doc:"Its owner has stopped claims and hints."`
	Limit

	// ends is when the cause ends, which need not change the state.
	ends time.Time
}

// shiftAt says how the endpoint would stand at t with no override, and until when.
func (e *Endpoint) shiftAt(t time.Time) (state string, edge time.Time, err error) {
	if e.Shift == "" {
		return In, edge, nil
	}
	shift, err := schedule.ParseShift(e.Shift)
	if err != nil {
		return "", edge, err
	}
	in, edge := shift.At(t)
	if in {
		return In, edge, nil
	}
	return Out, edge, nil
}

// presenceAt is a live override, else the shift, else in.
func (e *Endpoint) presenceAt(now time.Time) (p Presence, err error) {
	p = Presence{Cause: causeDefault, Shift: e.Shift, Paused: e.Paused, Limit: e.Limit}
	if e.Shift != "" {
		p.Cause = causeShift
	}
	if p.State, p.ends, err = e.shiftAt(now); err != nil {
		return p, err
	}
	p.Until = p.ends
	o := e.override
	if o.state == "" {
		return p, nil
	}
	_, edge, _ := e.shiftAt(o.at) // it has just parsed
	end := sooner(o.until, edge)
	if o.byOwner && o.state == Out && !o.until.IsZero() { // an owner's holiday outlasts the shifts in it
		end = o.until
	}
	if !end.IsZero() && !now.Before(end) {
		return p, nil
	}
	p.State, p.Cause, p.By, p.Until, p.ends = o.state, causeOverride, "agent", end, end
	p.OverrideEnds, p.CutShort = end, end.Before(o.until)
	if o.byOwner {
		p.By = "owner"
	}
	if then, next, _ := e.shiftAt(end); !end.IsZero() && then == o.state {
		p.Until = next
	}
	return p, nil
}

// OutByAgent reports whether the endpoint is out because its agent said so.
func (e *Endpoint) OutByAgent() bool { return e.override.state == Out && !e.override.byOwner }

// OutByShift reports whether the endpoint is out because its shift is over.
func (e *Endpoint) OutByShift() bool { return e.Presence == Out && e.override.state == "" }

// OpenedByShift reports whether OpenSince is the start of a shift, which is
// noticed a moment late.
func (e *Endpoint) OpenedByShift() bool {
	before, start, _ := e.shiftAt(e.OpenSince.Add(-time.Minute)) // it parsed when it was set
	return before == Out && !start.After(e.OpenSince)
}

// Presence says whether an endpoint is in.
func (s *Endpoints) Presence(ctx context.Context, who access.Caller, ref Ref) (Presence, error) {
	e, err := s.Live(ctx, who, ref)
	if err != nil {
		return Presence{}, err
	}
	return e.presenceAt(db.Now(s.Clock))
}

// ClockInInput asks to be in.
type ClockInInput struct {
	Ref
	For string `json:"for,omitempty" doc:"How long to stay in outside the shift, such as 2h. The default is 1h, and the most 8h. A bare number is seconds."`
}

// ClockIn makes an endpoint in. What its doorbell and hooks missed is made up for.
func (s *Endpoints) ClockIn(ctx context.Context, who access.Caller, in ClockInInput) (Presence, error) {
	length, err := duration.Field("for", in.For, usualExtra)
	if err != nil {
		return Presence{}, err
	}
	if length > longestExtra {
		return Presence{}, fault.Invalid("for", "may be at most 8h; for longer, clock in again, or have the shift changed")
	}
	return s.setOverride(ctx, who, in.Ref, In, length)
}

// ClockOutInput asks to be out.
type ClockOutInput struct {
	Ref
	For string `json:"for,omitempty" doc:"Come back after this long, such as 30m, or, for an agent, at the shift's next start or end if that is sooner. A bare number is seconds."`
}

// ClockOut makes an endpoint out until it clocks in, or until its shift's next edge.
func (s *Endpoints) ClockOut(ctx context.Context, who access.Caller, in ClockOutInput) (Presence, error) {
	length, err := duration.Field("for", in.For, 0)
	if err != nil {
		return Presence{}, err
	}
	return s.setOverride(ctx, who, in.Ref, Out, length)
}

// setOverride sets an override. A length of 0 leaves its end to the shift.
func (s *Endpoints) setOverride(ctx context.Context, who access.Caller, ref Ref, state string, length time.Duration) (p Presence, err error) {
	_, err = s.edit(ctx, who, ref, func(tx *db.Tx, e *Endpoint) error {
		now := db.Now(s.Clock)
		if p, err = e.presenceAt(now); err != nil {
			return err
		}
		if !who.IsOwner() && p.State == Out && p.By == "owner" {
			if state == Out {
				return nil // taking the override over would let the agent lift it
			}
			return fault.New(fault.Forbidden, "this endpoint's owner has clocked it out, and while that lasts only they can clock it in")
		}
		e.override = override{state: state, byOwner: who.IsOwner(), at: now}
		if usual, _, _ := e.shiftAt(now); state == In && usual == In {
			e.override = override{}
		} else if length > 0 {
			e.override.until = now.Add(length)
		}
		reason := ByClockIn
		if who.IsOwner() {
			reason = ByOwner
		}
		if err := s.StoreAvailability(tx, e, e.Availability, reason); err != nil {
			return err
		}
		p, err = e.presenceAt(now)
		return err
	})
	return p, err
}
