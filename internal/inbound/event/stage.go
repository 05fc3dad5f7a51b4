package event

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
)

// batchBytes is about the most content that one commit takes, since other owners' writes wait for it.
const batchBytes = 256 << 10

// Store puts large content in the database in short commits, and then calls commit, which
// must store e or fail. Nothing leads to those chunks until e is stored, so that is still all or nothing.
func (p *Packed) Store(ctx context.Context, d *db.DB, e *Event, commit func(context.Context) error) error {
	err := p.stage(ctx, d, e)
	if !p.staged {
		return commit(ctx)
	}
	// Chunks with no event count for no owner, so a caller who hangs up must not leave any.
	ctx = context.WithoutCancel(ctx)
	if err == nil {
		// A commit that got no answer may yet land, and then needs its chunks.
		if err = commit(ctx); err == nil || fault.Is(err, fault.Unavailable) {
			return err
		}
	}
	_ = removeStaged(ctx, d, e.ID) // what is left goes to PruneStaged
	return err
}

func (p *Packed) stage(ctx context.Context, d *db.DB, e *Event) error {
	var batch []*db.Stmt
	size := 0
	for seq := 1; seq < p.chunks.count; seq++ {
		content := p.chunks.at(seq)
		batch = append(batch, db.Statement(`INSERT INTO event_chunks (event_id, seq, content, checksum) VALUES ($1, $2, $3, $4)`,
			e.ID, seq, content, checksum(content, seq, 0)))
		size += len(content)
		if last := seq == p.chunks.count-1; size < batchBytes && (!last || !p.staged) {
			continue
		}
		p.staged = true
		err := d.Bulk(ctx, e.OwnerID, func(tx *db.Tx) error {
			tx.Add(batch...)
			return nil
		})
		if err != nil {
			return err
		}
		batch, size = nil, 0
	}
	return nil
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
