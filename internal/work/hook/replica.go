package hook

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/id"
)

// Counted in sweeps. Replicas compare counters and not clocks, so neither skew
// nor a laptop's sleep makes one look dead.
const (
	beatEvery = 4
	deadAfter = 12
)

// replica is this server's entry among those that hold hints in memory. A
// clean shutdown stores its debts and removes the entry. After a crash the
// entry stays, and whoever sees it stand still owes every hook a catch-up.
type replica struct {
	db     *db.DB
	id     string
	sweeps int
	// overdue is set while its beat cannot be written. The others may remove
	// the entry meanwhile, and a crash goes unnoticed until it is back.
	overdue bool
	others  map[string]sighting
	// doubts is the count of the database's doubts that has been made good.
	doubts int64
}

type sighting struct {
	id   string
	beat int
	// still is the number of sweeps for which beat has not changed.
	still int
}

const beatSQL = `INSERT INTO replicas (id, beat) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET beat = excluded.beat`

func join(ctx context.Context, d *db.DB, now time.Time) (*replica, error) {
	r := &replica{db: d, id: id.New("rp", now)}
	_, err := d.Exec(ctx, beatSQL, r.id, 0)
	return r, err
}

func (r *replica) leave(ctx context.Context) error {
	_, err := r.db.Exec(ctx, `DELETE FROM replicas WHERE id = $1`, r.id)
	return err
}

// watch shows that this replica lives, and removes those that do not. It calls
// died in the transaction that removes one.
func (r *replica) watch(ctx context.Context, died func(*db.Tx)) error {
	if r.sweeps++; r.sweeps%beatEvery == 0 || r.overdue {
		_, err := r.db.Exec(ctx, beatSQL, r.id, r.sweeps)
		if r.overdue = err != nil; r.overdue {
			return err
		}
	}
	seen, err := db.All(ctx, r.db, func(s *sighting) []any { return []any{&s.id, &s.beat} },
		`SELECT id, beat FROM replicas WHERE id <> $1`, r.id)
	if err != nil {
		return err
	}
	before := r.others
	r.others = map[string]sighting{}
	var dead []string
	for _, s := range seen {
		if last, ok := before[s.id]; ok && last.beat == s.beat {
			s.still = last.still + 1
		}
		if r.others[s.id] = s; s.still >= deadAfter {
			dead = append(dead, s.id)
		}
	}
	if len(dead) == 0 {
		return nil
	}
	return r.db.Tx(ctx, func(tx *db.Tx) error {
		removed, err := db.Values[string](ctx, tx, `DELETE FROM replicas WHERE id = ANY($1) RETURNING id`, dead)
		if len(removed) > 0 {
			died(tx)
		}
		return err
	})
}

// DeadAfter is how long a replica's beat stands still before it counts as dead.
const DeadAfter = deadAfter * SweepEvery

// Beats returns the beat of each server that runs on the database, or ended without saying so.
func Beats(ctx context.Context, q db.Querier) ([]string, error) {
	return db.Values[string](ctx, q, `SELECT id || ' ' || CAST(beat AS TEXT) FROM replicas ORDER BY id`)
}

// StartOver is for a database that no server has run on since it was restored or
// copied. Receivers cannot know what is pending in it, so all are owed a catch-up.
func StartOver(tx *db.Tx, now time.Time) {
	tx.Exec(`DELETE FROM replicas`)
	oweAllAt(tx, now)
}
