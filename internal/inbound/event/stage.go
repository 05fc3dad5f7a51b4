package event

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/id"
)

// batchBytes is about the most content that one commit takes, since other owners' writes wait for it.
const batchBytes = 256 << 10

// Stage stores large content ahead of its event, in short commits. Nothing leads
// to those chunks until the event is stored, so that commit is still all or nothing.
func (p *Packed) Stage(ctx context.Context, d *db.DB, e *Event) error {
	var batch []*db.Stmt
	size := 0
	for seq := 1; seq < len(p.chunks); seq++ {
		content := p.chunks[seq]
		batch = append(batch, db.Statement(`INSERT INTO event_chunks (event_id, seq, content, checksum) VALUES ($1, $2, $3, $4)`,
			e.ID, seq, content, checksum(content, seq, 0)))
		size += len(content)
		if last := seq == len(p.chunks)-1; size < batchBytes && (!last || !p.staged) {
			continue
		}
		p.staged = true
		err := d.Bulk(ctx, e.OwnerID, func(tx *db.Tx) error {
			tx.Add(batch...)
			return nil
		})
		if err != nil {
			p.Unstage(ctx, d, e)
			return err
		}
		batch, size = nil, 0
	}
	return nil
}

// Unstage removes what Stage stored for an event that will not be. What it fails to is left to PruneStaged.
func (p *Packed) Unstage(ctx context.Context, d *db.DB, e *Event) {
	if p.staged {
		_ = removeStaged(context.WithoutCancel(ctx), d, e.ID)
	}
}

func removeStaged(ctx context.Context, d *db.DB, eventID string) error {
	return d.DeleteInBatches(ctx, 16, `DELETE FROM event_chunks WHERE event_id = $1 AND NOT EXISTS (SELECT 1 FROM events WHERE id = $1)
		AND seq IN (SELECT seq FROM event_chunks WHERE event_id = $1 LIMIT $2)`, eventID)
}

// PruneStaged removes the chunks from a day before the cutoff whose event a crash or a failed commit never stored.
func (h *History) PruneStaged(ctx context.Context, cutoff time.Time) error {
	// Whatever the retention, an event that is on its way must keep its chunks.
	cutoff = cutoff.Add(-24 * time.Hour)
	orphans, err := db.Values[string](ctx, h.db, `SELECT DISTINCT event_id FROM event_chunks c
		WHERE event_id > '' AND event_id < $1 AND NOT EXISTS (SELECT 1 FROM events WHERE id = c.event_id)`, id.Floor(Prefix, cutoff))
	for i := 0; err == nil && i < len(orphans); i++ {
		err = removeStaged(ctx, h.db, orphans[i])
	}
	return err
}
