package event

import (
	"context"
	"strconv"

	"github.com/switchboard/switchboard/internal/platform/db"
)

// rowBytes stands for an event's other columns, and its entries in indexes.
const rowBytes = 1024

// Size is what the event counts for in its owner's storage. sizedColumns must come to the same.
func (p *Packed) Size() int { return rowBytes + len(p.headers) + p.querySize + p.chunks.size }

// Neither database reads content to learn its length.
var sizedColumns = `id, owner_id, ` + strconv.Itoa(rowBytes) + ` + length(headers) + COALESCE(length(query), 0) + length(content)
	+ (SELECT CAST(COALESCE(SUM(length(c.content)), 0) AS BIGINT) FROM event_chunks c WHERE c.event_id = events.id)`

// Sized is an event or a todo, with what it counts for in its owner's storage.
type Sized struct {
	ID, OwnerID string
	Bytes       int
}

// Fields is for db.All.
func (s *Sized) Fields() []any { return []any{&s.ID, &s.OwnerID, &s.Bytes} }

// OneStep returns the first of the rows, up to the one that brings them to so many bytes.
func OneStep(rows []Sized, bytes int) []Sized {
	n := 0
	for ; n < len(rows) && bytes > 0; n++ {
		bytes -= rows[n].Bytes
	}
	return rows[:n]
}

// IDs returns the id of each row.
func IDs(rows []Sized) (ids []string) {
	for _, row := range rows {
		ids = append(ids, row.ID)
	}
	return ids
}

// Sizes returns the first n events whose ids follow after, up to and including last.
func (h *History) Sizes(ctx context.Context, after, last string, n int) ([]Sized, error) {
	return db.All(ctx, h.db, (*Sized).Fields, `SELECT `+sizedColumns+` FROM events WHERE id > $1 AND id <= $2 ORDER BY id LIMIT $3`, after, last, n)
}

// LastID returns the highest id of any event, or "".
func (h *History) LastID(ctx context.Context) (string, error) {
	last, err := db.Value[string](ctx, h.db, `SELECT id FROM events WHERE id > '' ORDER BY id DESC LIMIT 1`)
	return last, db.Or(err, nil)
}
