package endpoint

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/money"
	"github.com/switchboard/switchboard/internal/platform/schedule"
	"github.com/switchboard/switchboard/internal/platform/seen"
)

// Grants is what an owner allows an endpoint. What is left out stays as it is.
type Grants struct {
	Queues                  []string   `json:"queues,omitzero" minItems:"1" maxItems:"32" doc:"The queues that it may drain. A new endpoint gets inbox."`
	Verbs                   []string   `json:"verbs,omitzero" maxItems:"100" doc:"Verbs, or the groups work, webhooks, rules, hooks, notifications and connections. A list replaces the old one. A new endpoint gets work. Every endpoint has the presence verbs."`
	MaxAttempts             int        `json:"max_attempts,omitempty" minimum:"1" maximum:"100" doc:"Attempts before a todo is a dead letter. A new endpoint gets 5."`
	MaxClaimsPerHour        *int       `json:"max_claims_per_hour,omitempty" nullable:"true" minimum:"0" maximum:"10000" doc:"The most claims in any 60 minutes. 0 or null is no cap, as a new endpoint has."`
	MaxSubjectClaimsPerHour *int       `json:"max_subject_claims_per_hour,omitempty" nullable:"true" minimum:"0" maximum:"10000" doc:"The most runs that webhooks may start on one subject in any 60 minutes, which stops a loop. 0 or null is no cap. A new endpoint gets 30."`
	MaxCostPerDay           *money.USD `json:"max_cost_per_day,omitempty" nullable:"true" minimum:"0" maximum:"1000000" doc:"The most dollars that its runs may cost in any 24 hours. 0 or null is no budget, as a new endpoint has."`
	Shift                   *string    `json:"shift,omitempty" nullable:"true" doc:"When it is in, such as TZ=Europe/Berlin Mon-Fri 09:00-17:00. Empty or null is always, as for a new endpoint."`
	Paused                  *bool      `json:"paused,omitempty" doc:"Stop its claims and hints, or resume them. Deliveries are still taken."`
}

func (g Grants) apply(e *Endpoint, now time.Time) (err error) {
	e.MaxAttempts = cmp.Or(g.MaxAttempts, e.MaxAttempts)
	e.MaxClaimsPerHour = *cmp.Or(g.MaxClaimsPerHour, &e.MaxClaimsPerHour)
	e.MaxSubjectClaimsPerHour = *cmp.Or(g.MaxSubjectClaimsPerHour, &e.MaxSubjectClaimsPerHour)
	e.MaxCostPerDay = *cmp.Or(g.MaxCostPerDay, &e.MaxCostPerDay)
	e.Paused = *cmp.Or(g.Paused, &e.Paused)
	if g.Shift != nil {
		if err := e.setShift(*g.Shift, now); err != nil {
			return err
		}
	}
	if g.Queues != nil {
		if e.Queues, err = CleanNames("queues", g.Queues); err != nil {
			return err
		}
	}
	if g.Verbs != nil {
		e.Verbs, err = access.CleanVerbs(g.Verbs)
	}
	return err
}

// setShift keeps a live override until the new shift's first edge.
func (e *Endpoint) setShift(written string, now time.Time) error {
	if p, err := e.presenceAt(now); err != nil || p.Cause != causeOverride {
		e.override = override{}
	}
	e.Shift, e.override.at = "", now
	if written == "" {
		return nil
	}
	shift, err := schedule.ParseShift(written)
	if err != nil {
		return fault.Invalid("shift", "%v", err)
	}
	e.Shift = shift.String()
	return nil
}

// ChangeInput is new grants for an endpoint.
type ChangeInput struct {
	Ref
	Grants
}

// Change replaces the grants that are given.
func (s *Endpoints) Change(ctx context.Context, who access.Caller, in ChangeInput) (Endpoint, error) {
	return s.edit(ctx, who, in.Ref, func(tx *db.Tx, e *Endpoint) error {
		before := *e
		if err := in.apply(e, db.Now(s.Clock)); err != nil {
			return err
		}
		for _, queue := range before.Queues {
			if !slices.Contains(e.Queues, queue) {
				if err := s.checkUnused(ctx, tx, e.ID, queue); err != nil {
					return err
				}
			}
		}
		for _, f := range s.Dependents.Changed {
			if err := f(ctx, tx, e, db.Now(s.Clock)); err != nil {
				return err
			}
		}
		tx.Exec(`UPDATE endpoints SET queues = $2, verbs = $3, max_attempts = $4, max_claims_per_hour = $5, max_subject_claims_per_hour = $6,
			max_cost_per_day = $7 WHERE id = $1`,
			e.ID, db.JSON(&e.Queues), db.JSON(&e.Verbs), e.MaxAttempts, e.MaxClaimsPerHour, e.MaxSubjectClaimsPerHour, int(e.MaxCostPerDay))
		return s.StoreAvailability(tx, e, before.Availability, ByOwner)
	})
}

// PauseInput is a change that only pauses.
type PauseInput struct {
	Ref
	Paused bool `json:"paused" doc:"It must be true."`
}

// Pause stops an endpoint's claims and hints. It can undo nothing, so more people may call it than Change.
func (s *Endpoints) Pause(ctx context.Context, who access.Caller, in PauseInput) (Endpoint, error) {
	if !in.Paused {
		return Endpoint{}, fault.Invalid("paused", "must be true; resuming is a change of the endpoint")
	}
	return s.Change(ctx, who, ChangeInput{in.Ref, Grants{Paused: &in.Paused}})
}

// edit calls change with a live endpoint that the caller reaches, under its lock.
func (s *Endpoints) edit(ctx context.Context, who access.Caller, ref Ref, change func(*db.Tx, *Endpoint) error) (Endpoint, error) {
	e, err := s.Get(ctx, who, ref)
	if err != nil {
		return e, err
	}
	err = s.DB.Tx(ctx, func(tx *db.Tx) error {
		if e, err = s.Lock(ctx, tx, e.ID); err != nil {
			return err
		}
		if err := seen.Check(ctx, e); err != nil {
			return err
		}
		return change(tx, &e)
	})
	return e, err
}

func (s *Endpoints) checkUnused(ctx context.Context, tx *db.Tx, endpointID, queue string) error {
	for _, uses := range s.Dependents.UsesQueue {
		user, err := uses(ctx, tx, endpointID, queue)
		if err != nil {
			return err
		}
		if user != "" {
			return fault.InField(fault.Conflict, "queues", "%s is in use by %s", queue, user)
		}
	}
	return nil
}
