package doorbell

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/page"
	"github.com/switchboard/switchboard/internal/work/queue"
)

const (
	ringPrefix = "rg"
	// SettleEvery is how often Settle should run.
	SettleEvery  = 15 * time.Second
	unheardAfter = 15 * time.Minute
	batchSize    = 200
)

// State is what came of a ring.
type State string

const (
	unanswered   State = "rung"
	acknowledged State = "acknowledged"
	claimed      State = "claimed"
	moot         State = "moot"
	unheard      State = "unheard"
)

// Ring is the record of one doorbell.
type Ring struct {
	ID     string    `json:"id"`
	TodoID string    `json:"todo_id,omitempty" doc:"Absent if it gave only a count."`
	Reason string    `json:"reason" enum:"ready,reminder,attach,clock_in,shift_start,override_end,operator,catch_up"`
	State  State     `json:"state" enum:"rung,acknowledged,claimed,moot,unheard" doc:"unheard: in 15 minutes the endpoint claimed nothing and did not acknowledge it. moot: by then there was nothing that it could claim."`
	RungAt time.Time `json:"rung_at"`

	endpointID string
	todo       queue.Ready
}

const selectRings = `SELECT id, todo_id, reason, state, rung_at, endpoint_id FROM rings `

func (r *Ring) fields() []any {
	return []any{&r.ID, &r.TodoID, &r.Reason, &r.State, &r.RungAt, &r.endpointID}
}

// AckInput picks a ring.
type AckInput struct {
	endpoint.Ref
	RingID string `json:"ring_id" doc:"From the doorbell's meta."`
}

// Acknowledged is the result of Ack.
type Acknowledged struct {
	Acknowledged bool `json:"acknowledged"`
}

// Ack records that a ring was heard. Its work is rung again all the same, and a
// ring that is already on record as unheard stays so.
func (d *Doorbells) Ack(ctx context.Context, who access.Caller, in AckInput) (Acknowledged, error) {
	e, err := d.Endpoints.Live(ctx, who, in.Ref)
	if err != nil {
		return Acknowledged{}, err
	}
	found, err := d.DB.Exec(ctx, `UPDATE rings SET state = CASE WHEN state = $3 THEN $4 ELSE state END WHERE id = $1 AND endpoint_id = $2`,
		in.RingID, e.ID, unanswered, acknowledged)
	if err == nil && found == 0 {
		err = fault.Missing("ring")
	}
	return Acknowledged{true}, err
}

// ListInput picks a page of an endpoint's rings.
type ListInput struct {
	endpoint.Ref
	Unheard bool `json:"unheard,omitempty" doc:"Only those that were unheard."`
	page.Request
}

// List is a page of rings.
type List struct {
	Rings []Ring `json:"rings"`
	page.Next
}

// List returns an endpoint's rings, newest first.
func (d *Doorbells) List(ctx context.Context, who access.Caller, in ListInput) (List, error) {
	e, err := d.Endpoints.Get(ctx, who, in.Ref)
	if err != nil {
		return List{}, err
	}
	beforeID, beforeTime, err := in.Before()
	if err != nil {
		return List{}, err
	}
	lastClaim, err := d.Queue.LastClaim(ctx, e.ID, e.Queues)
	if err != nil {
		return List{}, err
	}
	rings := []Ring{}
	for _, state := range []State{unanswered, acknowledged, claimed, moot, unheard} {
		if in.Unheard && state != unheard {
			continue
		}
		found, err := db.All(ctx, d.DB, (*Ring).fields, selectRings+`WHERE endpoint_id = $1 AND state = $2
			AND rung_at <= $3 AND (rung_at < $3 OR id < $4) ORDER BY rung_at DESC, id DESC LIMIT $5`, e.ID, state, beforeTime, beforeID, in.Fetch())
		if err != nil {
			return List{}, err
		}
		for _, r := range found {
			if state == unanswered && !lastClaim.Before(r.RungAt) {
				r.State = claimed // as Settle will record
			}
			rings = append(rings, r)
		}
	}
	rings, next := page.Merge(in.Request, rings, func(r Ring) string { return r.ID })
	return List{rings, next}, nil
}

// About returns the latest rings that named a todo, and the first that gave its
// endpoint a count in a period.
func (d *Doorbells) About(ctx context.Context, todoID, endpointID string, from, until time.Time, limit int) ([]Ring, error) {
	named, err := db.All(ctx, d.DB, (*Ring).fields, selectRings+`WHERE todo_id = $1 ORDER BY rung_at DESC LIMIT $2`, todoID, limit)
	if err != nil {
		return nil, err
	}
	counts, err := db.All(ctx, d.DB, (*Ring).fields, selectRings+`WHERE todo_id = '' AND endpoint_id = $1 AND rung_at >= $2 AND rung_at <= $3
		ORDER BY rung_at LIMIT $4`, endpointID, from, until, limit)
	return append(named, counts...), err
}

// Settle records what came of the rings whose 15 minutes are over. Every
// replica may run it: each ring is counted by one.
func (d *Doorbells) Settle(ctx context.Context) error {
	cutoff := d.Clock.Now().Add(-unheardAfter)
	for {
		oldest, err := db.One(ctx, d.DB, (*Ring).fields, selectRings+`WHERE state = 'rung' AND rung_at <= $1 ORDER BY rung_at LIMIT 1`, cutoff)
		if err != nil {
			return db.Or(err, nil)
		}
		if err := d.settle(ctx, oldest.endpointID, cutoff); err != nil {
			return err
		}
	}
}

// settle takes any claim for an answer: an agent that is rung for one todo may well take the oldest.
func (d *Doorbells) settle(ctx context.Context, endpointID string, cutoff time.Time) error {
	var lastClaim time.Time
	silence := moot
	found, err := d.Endpoints.Load(ctx, []string{endpointID})
	if err != nil {
		return err
	}
	for _, e := range found {
		if lastClaim, err = d.Queue.LastClaim(ctx, e.ID, e.Queues); err != nil {
			return err
		}
	}
	busy, err := d.Queue.Claimable(ctx, []string{endpointID})
	if err != nil {
		return err
	} else if len(busy) > 0 {
		silence = unheard
	}
	const due = `UPDATE rings SET state = $3, settled_at = $4 WHERE endpoint_id = $1 AND state = 'rung' AND rung_at <= $2`
	now := d.Clock.Now()
	silent := db.Statement(due, endpointID, cutoff, silence, now)
	err = d.DB.Tx(ctx, func(tx *db.Tx) error {
		tx.Exec(due+` AND rung_at <= $5`, endpointID, cutoff, claimed, now, lastClaim)
		tx.Add(silent)
		return nil
	})
	if err == nil && silence == unheard {
		d.metrics.unheard.Add(float64(silent.Changed))
	}
	return err
}

// Unheard counts one endpoint's unheard rings.
type Unheard struct {
	Slug   string
	Queues []string
	Count  int
}

// Unheard returns the owner's endpoints with rings that were found unheard in a period.
func (d *Doorbells) Unheard(ctx context.Context, ownerID string, after, until time.Time) ([]Unheard, error) {
	endpointIDs, err := endpoint.IDs(ctx, d.DB, ownerID)
	if err != nil {
		return nil, err
	}
	return db.All(ctx, d.DB, func(u *Unheard) []any { return []any{&u.Slug, db.JSON(&u.Queues), &u.Count} },
		`SELECT (SELECT slug FROM endpoints WHERE id = endpoint_id), (SELECT queues FROM endpoints WHERE id = endpoint_id), COUNT(*) FROM rings
		WHERE endpoint_id = ANY($1) AND state = 'unheard' AND settled_at > $2 AND settled_at <= $3 GROUP BY endpoint_id ORDER BY endpoint_id`,
		endpointIDs, after, until)
}

// Prune removes the settled rings from before the cutoff.
func (d *Doorbells) Prune(ctx context.Context, cutoff time.Time) error {
	const old = `FROM rings WHERE id < $1 AND state <> 'rung'`
	floor := id.Floor(ringPrefix, cutoff)
	// Work that outlasts its rings must not pass for new. All that was due at
	// the time of a ring was rung with it. The old rings are picked first, or SQLite would read them all to group them.
	_, err := d.DB.Exec(ctx, `WITH pruned AS MATERIALIZED (SELECT endpoint_id, rung_at `+old+`)
		UPDATE doorbells SET covered_at = gone.rung_at
		FROM (SELECT endpoint_id, MAX(rung_at) AS rung_at FROM pruned GROUP BY endpoint_id) AS gone
		WHERE doorbells.endpoint_id = gone.endpoint_id AND COALESCE(covered_at, 0) < gone.rung_at`, floor)
	if err != nil {
		return err
	}
	return d.DB.DeleteInBatches(ctx, batchSize, `DELETE FROM rings WHERE id IN (SELECT id `+old+` ORDER BY id LIMIT $2)`, floor)
}
