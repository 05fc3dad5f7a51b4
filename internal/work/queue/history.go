package queue

import (
	"context"
	"slices"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

const (
	historyShown = 3
	// historyRead bounds the search past todos in queues that are no longer granted.
	historyRead = 100
)

// finished is a todo in a line's history.
type finished struct {
	wire.Earlier
	queue string
}

func (f *finished) fields() []any {
	return []any{&f.ID, &f.Title, &f.State, &f.Summary, &f.Artifact, &f.queue}
}

// selectHistory reads a line's last finished todos, newest first. Those that were
// superseded before they ran say nothing, and after a few pushes would be all that it has.
const selectHistory = `SELECT t.id, t.title, t.state, COALESCE(a.summary, ''), COALESCE(a.artifact, ''), t.queue
	FROM todos t LEFT JOIN attempts a ON a.todo_id = t.id AND a.seq = t.claims
	WHERE t.line = $1 AND t.line <> '' AND t.finished_at IS NOT NULL AND CASE WHEN t.claims = 0 AND t.cause = 'superseded' THEN 0 ELSE 1 END = 1
	ORDER BY t.finished_at DESC, t.id DESC LIMIT $2`

// askHistory has the next read fill in the todo's history.
func (c *Change) askHistory(r *row) {
	if r.line != "" {
		db.Later(c.Tx, &r.history, (*finished).fields, selectHistory, r.line, historyShown)
	}
}

// history returns the last finished todos in a claimed todo's line that the caller may see, oldest first.
func history(ctx context.Context, q db.Querier, who access.Caller, r *row) (list []wire.Earlier, err error) {
	found, hidden := r.history, func(f finished) bool { return !who.Drains(f.queue) }
	if slices.ContainsFunc(found, hidden) {
		found, err = db.All(ctx, q, (*finished).fields, selectHistory, r.line, historyRead)
		found = slices.DeleteFunc(found, hidden)
	}
	for _, f := range slices.Backward(found[:min(len(found), historyShown)]) {
		f.State = state.State(f.State).Info().Public
		list = append(list, f.Earlier)
	}
	return list, err
}
