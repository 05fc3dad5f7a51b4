package doorbell

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
)

// channelMark is how long other replicas leave an endpoint's rings to one that
// has a channel of it. So it is also how long that replica's crash delays them.
const channelMark = time.Minute

// markChannels tells the other replicas which endpoints have a channel here.
// Only Poll calls it, so marked needs no lock.
func (d *Doorbells) markChannels(ctx context.Context, endpointIDs []string) error {
	now := d.Clock.Now()
	marked, due := map[string]time.Time{}, map[string]time.Time{}
	for _, endpointID := range endpointIDs {
		marked[endpointID] = d.marked[endpointID]
		if marked[endpointID].Sub(now) <= channelMark/2 {
			marked[endpointID], due[endpointID] = now.Add(channelMark), now.Add(channelMark)
		}
	}
	for endpointID := range d.marked {
		if _, still := marked[endpointID]; !still {
			due[endpointID] = time.Time{}
		}
	}
	if len(due) == 0 {
		return nil
	}
	return d.DB.Tx(ctx, func(tx *db.Tx) error {
		for _, endpointID := range slices.Sorted(maps.Keys(due)) { // replicas lock rows in one order
			tx.Exec(`INSERT INTO doorbells (endpoint_id, owed, channel_until) SELECT id, '', $2 FROM endpoints WHERE id = $1
				ON CONFLICT (endpoint_id) DO UPDATE SET channel_until = excluded.channel_until`, endpointID, due[endpointID])
		}
		tx.AfterCommit(func() { d.marked = marked })
		return nil
	})
}

// leftToChannel reports whether c should let a channel on another replica have the endpoint's rings.
func (d *Doorbells) leftToChannel(ctx context.Context, c *Client) (bool, error) {
	if c.channel {
		return false, nil
	}
	return db.Value[bool](ctx, d.DB, `SELECT EXISTS (SELECT 1 FROM doorbells WHERE endpoint_id = $1 AND channel_until > $2)`, c.who.EndpointID(), d.Clock.Now())
}
