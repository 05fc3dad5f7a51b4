// Package replica keeps the list of the servers that run on a database. A server
// that shuts down cleanly removes its entry. After a crash the entry stays, and
// the next server that sees it stand still learns that work in memory was lost.
package replica

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/id"
)

const (
	// SweepEvery is how often Member.Sweep should run.
	SweepEvery = time.Second
	// DeadAfter is how long a replica's beat stands still before it counts as dead.
	DeadAfter = deadAfter * SweepEvery

	// These two are counted in sweeps. Replicas compare counters and not clocks,
	// so neither a wrong clock nor a laptop's sleep makes one look dead.
	beatEvery = 4
	deadAfter = 12
)

// Member is this server's entry in the list.
type Member struct {
	db     *db.DB
	id     string
	sweeps int
	// overdue is set while its beat cannot be written. The others may remove
	// the entry meanwhile, and a crash goes unnoticed until it is back.
	overdue bool
	others  map[string]sighting
}

type sighting struct {
	id   string
	beat int
	// still is the number of sweeps for which beat has not changed.
	still int
}

const beatSQL = `INSERT INTO replicas (id, beat) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET beat = excluded.beat`

// Join adds this server to the list.
func Join(ctx context.Context, d *db.DB, now time.Time) (*Member, error) {
	m := &Member{db: d, id: id.New("rp", now)}
	_, err := d.Exec(ctx, beatSQL, m.id, 0)
	return m, err
}

// Leave removes this server from the list, which says that it lost nothing.
func (m *Member) Leave(ctx context.Context) error {
	_, err := m.db.Exec(ctx, `DELETE FROM replicas WHERE id = $1`, m.id)
	return err
}

// Sweep shows that this replica lives, and removes those that do not. It calls
// died in the transaction that removes one.
func (m *Member) Sweep(ctx context.Context, died func(*db.Tx)) error {
	m.sweeps++
	if m.sweeps%beatEvery == 0 || m.overdue {
		_, err := m.db.Exec(ctx, beatSQL, m.id, m.sweeps)
		m.overdue = err != nil
		if err != nil {
			return err
		}
	}
	seen, err := db.All(ctx, m.db, func(s *sighting) []any { return []any{&s.id, &s.beat} },
		`SELECT id, beat FROM replicas WHERE id <> $1`, m.id)
	if err != nil {
		return err
	}
	before := m.others
	m.others = map[string]sighting{}
	var dead []string
	for _, s := range seen {
		if last, ok := before[s.id]; ok && last.beat == s.beat {
			s.still = last.still + 1
		}
		m.others[s.id] = s
		if s.still >= deadAfter {
			dead = append(dead, s.id)
		}
	}
	if len(dead) == 0 {
		return nil
	}
	return m.db.Tx(ctx, func(tx *db.Tx) error {
		removed, err := db.Values[string](ctx, tx, `DELETE FROM replicas WHERE id = ANY($1) RETURNING id`, dead)
		if len(removed) > 0 {
			died(tx)
		}
		return err
	})
}

// Beats returns the beat of each server that runs on the database, or ended without saying so.
func Beats(ctx context.Context, q db.Querier) ([]string, error) {
	return db.Values[string](ctx, q, `SELECT id || ' ' || CAST(beat AS TEXT) FROM replicas ORDER BY id`)
}

// ForgetAll empties the list of a database that was just restored or copied.
func ForgetAll(tx *db.Tx) { tx.Exec(`DELETE FROM replicas`) }

// Pulse is a replica's entry at one moment. A copy of its database lacks the
// entry or, within seconds, lags behind it.
type Pulse struct {
	Replica string
	Beat    int
}

// Pulse returns this replica's entry as the database has it.
func (m *Member) Pulse(ctx context.Context) (Pulse, error) { return readPulse(ctx, m.db, m.id) }

// In reports whether q is the database in which the pulse was taken.
func (p Pulse) In(ctx context.Context, q db.Querier) (bool, error) {
	here, err := readPulse(ctx, q, p.Replica)
	return err == nil && here.Beat >= p.Beat, db.Or(err, nil)
}

func readPulse(ctx context.Context, q db.Querier, replicaID string) (Pulse, error) {
	beat, err := db.Value[int](ctx, q, `SELECT beat FROM replicas WHERE id = $1`, replicaID)
	return Pulse{replicaID, beat}, err
}
