package webhook

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/id"
)

// FirstToTell returns the first event of e's webhook that made todos of a message
// in the queue, on these endpoints. If there is none, e becomes that event. Rules
// that send two kinds of event to different places still get both.
func FirstToTell(ctx context.Context, tx *db.Tx, e *event.Event, message, queue string, endpointIDs []string) (eventID string, err error) {
	name := sha256.Sum256(fmt.Appendf(nil, "%s %q %q %q", e.OriginID, message, queue, slices.Sorted(slices.Values(endpointIDs))))
	return db.Value[string](ctx, tx, `INSERT INTO messages (name, event_id) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET event_id = messages.event_id RETURNING event_id`, fmt.Sprintf("%.16x", name), e.ID)
}

// pruneMessages goes in steps, so that no delivery waits long for it.
func (s *Webhooks) pruneMessages(ctx context.Context, cutoff time.Time) error {
	const step = 1000
	for {
		n, err := s.DB.Exec(ctx, `DELETE FROM messages WHERE name IN
			(SELECT name FROM messages WHERE event_id < $1 ORDER BY event_id LIMIT $2)`, id.Floor(event.Prefix, cutoff), step)
		if err != nil || n < step {
			return err
		}
	}
}
