package room

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/duration"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// PruneInput says what an owner no longer needs.
type PruneInput struct {
	OlderThan string `json:"older_than" minLength:"1" doc:"Such as 7d, or 1s for all that is finished."`
	Undecided bool   `json:"undecided,omitempty" doc:"Remove dead letters and deliveries in quarantine too."`
}

// Pruned is the result of Prune.
type Pruned struct {
	Todos   int `json:"todos"`
	Events  int `json:"events"`
	Storage Use `json:"storage" doc:"What is left."`
}

// Prune removes the caller's history before the retention would. A person's includes that
// of the deleted teams which count against them, since nobody else can reach it.
func (r *Room) Prune(ctx context.Context, who access.Caller, in PruneInput) (out Pruned, err error) {
	age, err := duration.Parse(in.OlderThan)
	if err != nil {
		return out, fault.Invalid("older_than", "%v", err)
	}
	deleted, err := db.Values[string](ctx, r.DB, `SELECT id FROM owners WHERE payer_id = $1 AND deleted_at IS NOT NULL`, who.OwnerID())
	if err != nil {
		return out, err
	}
	cutoff := r.Clock.Now().Add(-age)
	for _, ownerID := range append(deleted, who.OwnerID()) {
		if err := r.pruneOwner(ctx, ownerID, cutoff, in.Undecided || ownerID != who.OwnerID(), &out); err != nil {
			return out, err
		}
	}
	if err := r.Settle(ctx); err != nil {
		return out, err
	}
	out.Storage, err = r.UseOf(ctx, who.OwnerID())
	return out, err
}

// pruneOwner goes from todos to events, since a todo keeps its event alive.
func (r *Room) pruneOwner(ctx context.Context, ownerID string, cutoff time.Time, undecided bool, out *Pruned) error {
	todos, err := r.Queue.PruneOwner(ctx, ownerID, cutoff, undecided)
	if err != nil {
		return err
	}
	events, err := r.History.PruneOwner(ctx, ownerID, cutoff, undecided)
	out.Todos, out.Events = out.Todos+todos, out.Events+events
	return err
}
