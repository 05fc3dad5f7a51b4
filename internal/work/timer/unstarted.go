package timer

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
)

// unstarted holds if t is a schedule's last todo, and no worker has come for it. Only the id may pick an index.
const unstarted = `t.id = schedules.last_todo AND t.state || '' = 'pending' AND t.claims = 0`

// UnstartedSince returns, by queue, since when the endpoints' schedules have had a todo
// pending that nobody claimed. Each new todo replaces the last, so its own age would hide that.
func (s *Schedules) UnstartedSince(ctx context.Context, endpointIDs ...string) (map[string]time.Time, error) {
	type wait struct {
		queue string
		since time.Time
	}
	waits, err := db.All(ctx, s.DB, func(w *wait) []any { return []any{&w.queue, &w.since} },
		`SELECT schedules.queue, MIN(unstarted_since) FROM schedules WHERE endpoint_id = ANY($1)
		AND EXISTS (SELECT 1 FROM todos t WHERE `+unstarted+` AND t.queue || '' = schedules.queue) GROUP BY schedules.queue`, endpointIDs)
	since := map[string]time.Time{}
	for _, w := range waits {
		since[w.queue] = w.since
	}
	return since, err
}
