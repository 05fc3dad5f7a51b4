package outbox

import (
	"context"

	"github.com/switchboard/switchboard/internal/alert/connection"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

// Examined is a sink of any owner, for the operator's checks.
type Examined struct {
	Sink
	// Owner is a name.
	Owner string
	// Through is its connection, unless Unopened says why that cannot be used.
	Through  connection.Opened
	Unopened error
	// Undeliverable counts the notifications that it was given up on.
	Undeliverable int
}

// Examine returns every sink. It only reads.
func Examine(ctx context.Context, q db.Querier, box *secret.Box) ([]Examined, error) {
	sinks, err := db.All(ctx, q, (*Sink).fields, selectSinks+`ORDER BY s.owner_id, s.name`)
	connections := connection.Connections{Box: box}
	all := make([]Examined, len(sinks))
	for i := 0; err == nil && i < len(sinks); i++ {
		e, s := &all[i], sinks[i]
		e.Sink = s
		e.Through, e.Unopened = connections.Open(ctx, q, s.ownerID, s.connectionID)
		_, err = db.One(ctx, q, func(*struct{}) []any { return []any{&e.Owner, &e.Undeliverable} },
			`SELECT name, (SELECT COUNT(*) FROM notifications WHERE sink_id = $1 AND state = $2) FROM owners WHERE id = $3`, s.ID, stateUndeliverable, s.ownerID)
	}
	return all, err
}
