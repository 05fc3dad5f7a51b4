package queue

import (
	"context"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

const (
	historyShown = 3
	// historyRead bounds the search past todos in queues that are no longer granted.
	historyRead = 100
)

// history returns the last finished todos in a todo's line that the caller may see, oldest first.
// Those that were superseded before they ran say nothing, and after a few pushes would be all that it has.
func history(ctx context.Context, q db.Querier, who access.Caller, r *row) ([]wire.Earlier, error) {
	if r.line == "" {
		return nil, nil
	}
	queues := []string{}
	if !who.IsOwner() {
		queues = endpoint.Of(who).Queues
	}
	list, err := db.All(ctx, q, func(e *wire.Earlier) []any { return []any{&e.ID, &e.Title, &e.State, &e.Summary, &e.Artifact} },
		`SELECT t.id, t.title, t.state, COALESCE(a.summary, ''), COALESCE(a.artifact, '') FROM (
			SELECT id, title, state, claims, finished_at FROM (
				SELECT id, title, state, claims, finished_at, queue FROM todos WHERE line = $1 AND line <> '' AND finished_at IS NOT NULL
				AND (claims > 0 OR cause <> 'superseded') ORDER BY finished_at DESC, id DESC LIMIT $2) AS recent
			WHERE id <> $3 AND ($4 OR queue = ANY($5)) ORDER BY finished_at DESC, id DESC LIMIT $6) AS t
		LEFT JOIN attempts a ON a.todo_id = t.id AND a.seq = t.claims ORDER BY t.finished_at, t.id`,
		r.line, historyRead, r.id, who.IsOwner(), queues, historyShown)
	for i, e := range list {
		list[i].State = state.State(e.State).Info().Public
	}
	return list, err
}
