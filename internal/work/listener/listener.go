// Package listener records which endpoints have a worker or a doorbell's client,
// and when each last had one.
//
// Calls only leave notes in memory. Each replica keeps rows of its own, and writes
// one when a listener comes or goes, and otherwise twice a minute.
package listener

import (
	"context"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/id"
)

const (
	renewEvery = 30 * time.Second
	// believed is how long a row's word lasts, and so how long a replica that crashed seems to have its listeners.
	believed = renewEvery + 15*time.Second
)

// Kind is a way of learning that work is ready.
type Kind string

// The kinds. A hook's health is in its own row, and is not recorded here.
const (
	Worker   Kind = "worker"
	Doorbell Kind = "doorbell"
	Hook     Kind = "hook"
)

// Listener is all of one kind on one endpoint.
type Listener struct {
	EndpointID string    `json:"-"`
	Kind       Kind      `json:"kind" enum:"worker,doorbell,hook"`
	Listening  bool      `json:"listening" doc:"A claim is waiting, an MCP client has its stream open, or a hook is enabled and its last call did not fail."`
	Polls      bool      `json:"polls,omitempty" doc:"A worker whose last call was not a claim that waits."`
	SeenAt     time.Time `json:"seen_at,omitzero" doc:"To within half a minute. For a hook, its last call, if that was answered."`
}

// Config is what Listeners is made of.
type Config struct {
	DB    *db.DB
	Clock clockwork.Clock
	// Seen gives, for each kind, the ids of the endpoints that have had one on this replica
	// since it was last called. The value is false for one that only called, and does not listen.
	Seen map[Kind]func() map[string]bool
}

// Listeners is the record of one instance.
type Listeners struct {
	Config
	replica string
	// notes belongs to Store, of which one call runs at a time.
	notes map[key]*note
}

type key struct {
	endpointID string
	kind       Kind
}

type note struct {
	seenAt, storedAt           time.Time
	listening, storedListening bool
	// polls is set if it was not listening when it was last seen.
	polls bool
}

// New returns the record in c.DB. Call Store every second, and Close at the end.
func New(c Config) *Listeners {
	return &Listeners{Config: c, replica: id.New("rp", c.Clock.Now()), notes: map[key]*note{}}
}

// Store writes what is due. If it fails, the next call does.
func (l *Listeners) Store(ctx context.Context) error { return l.store(ctx, false) }

// Close records that this replica has no listeners any more.
func (l *Listeners) Close(ctx context.Context) error { return l.store(ctx, true) }

func (l *Listeners) store(ctx context.Context, closing bool) error {
	now := db.Now(l.Clock)
	for _, n := range l.notes {
		n.listening = false
	}
	for kind, seen := range l.Seen {
		for endpointID, listening := range seen() {
			k := key{endpointID, kind}
			if l.notes[k] == nil {
				l.notes[k] = &note{}
			}
			n := l.notes[k]
			n.seenAt, n.listening, n.polls = now, listening && !closing, !listening
		}
	}
	// Rows that get the same values share a statement.
	due := map[Listener][]string{}
	for k, n := range l.notes {
		rested := closing || now.Sub(n.storedAt) >= renewEvery
		switch {
		case n.listening != n.storedListening, rested && n.seenAt.After(n.storedAt):
			alike := Listener{Kind: k.kind, Listening: n.listening, Polls: n.polls, SeenAt: n.seenAt}
			due[alike] = append(due[alike], k.endpointID)
		case rested:
			delete(l.notes, k)
		}
	}
	if len(due) == 0 {
		return nil
	}
	err := l.DB.Tx(ctx, func(tx *db.Tx) error {
		for alike, ids := range due {
			tx.Exec(`INSERT INTO listeners (endpoint_id, kind, replica, listening, polls, seen_at) SELECT id, $2, $3, $4, $5, $6 FROM endpoints WHERE id = ANY($1)
				ON CONFLICT (endpoint_id, kind, replica) DO UPDATE SET listening = excluded.listening, polls = excluded.polls, seen_at = excluded.seen_at`,
				ids, string(alike.Kind), l.replica, alike.Listening, alike.Polls, alike.SeenAt)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for alike, ids := range due {
		for _, endpointID := range ids {
			n := l.notes[key{endpointID, alike.Kind}]
			n.storedAt, n.storedListening = now, n.listening
		}
	}
	return nil
}

// Of returns the workers and the doorbells' clients that the endpoints have had, on any replica.
func (l *Listeners) Of(ctx context.Context, endpointIDs []string) ([]Listener, error) {
	return db.All(ctx, l.DB, func(f *Listener) []any { return []any{&f.EndpointID, &f.Kind, &f.Listening, &f.Polls, &f.SeenAt} },
		`SELECT endpoint_id, kind, COUNT(*) FILTER (WHERE listening AND seen_at > $2) > 0,
		COALESCE(MAX(seen_at) FILTER (WHERE polls), 0) = MAX(seen_at), MAX(seen_at) FROM listeners
		WHERE endpoint_id = ANY($1) GROUP BY endpoint_id, kind`, endpointIDs, l.Clock.Now().Add(-believed))
}

// Prune removes the rows that a later one has made needless, since each start of a replica leaves its own.
func (l *Listeners) Prune(ctx context.Context) error {
	_, err := l.DB.Exec(ctx, `DELETE FROM listeners WHERE seen_at < $1
		AND seen_at < (SELECT MAX(seen_at) FROM listeners later WHERE later.endpoint_id = listeners.endpoint_id AND later.kind = listeners.kind)`,
		l.Clock.Now().Add(-time.Hour))
	return err
}
