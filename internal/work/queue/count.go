package queue

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/wire/state"
)

// selection is which todos to count.
type selection struct {
	// Give either ownerID or endpointIDs.
	ownerID     string
	endpointIDs []string
	states      []state.State
	// queue narrows it to one. With it, limit may stop the count after that many of the oldest.
	queue string
	limit int
	// gated leaves out the todos that may cause no hint.
	gated bool
}

// group is the todos of one queue, by name across endpoints, in one state.
type group struct {
	queue string
	state state.State
	count int
	// oldest and newest are when they became pending, and lastMade is the latest created_at.
	// Only a group of pending todos has them, since nothing reads the others' and they slow a count.
	oldest, newest, lastMade time.Time
}

// count is the one way that todos are counted. It is one statement, so a todo
// that changes state is counted once, and it reads only an index entry for each.
// The groups are in the order of their queues, and none is empty.
func (q *Queue) count(ctx context.Context, s selection) ([]group, error) {
	var args []any
	arg := func(v any) string {
		args = append(args, v)
		return fmt.Sprint("$", len(args))
	}
	scope, from := "owner_id", `todos WHERE state = :state AND `
	if s.ownerID != "" {
		from += `owner_id = ` + arg(s.ownerID)
	} else {
		scope, from = "endpoint_id", from+`endpoint_id = ANY(`+arg(s.endpointIDs)+`)`
	}
	if s.gated {
		from += ` AND trust = ANY(` + arg(event.Gate) + `)`
	}
	// The inner grouping follows the index, which saves sorting its entries.
	name, grouping := "queue", ` GROUP BY `+scope+`, state, queue`
	if s.queue != "" {
		name, grouping = `CAST(`+arg(s.queue)+` AS TEXT)`, ""
		from += ` AND queue = ` + name
	}
	if s.limit > 0 {
		from = `(SELECT ready_at, created_at FROM ` + from + ` ORDER BY created_at LIMIT ` + arg(s.limit) + `) AS first`
	}
	const ifPending = ` FILTER (WHERE :state = 'pending')`
	return db.All(ctx, q.DB, func(g *group) []any { return []any{&g.queue, &g.state, &g.count, &g.oldest, &g.newest, &g.lastMade} },
		`SELECT queue, state, CAST(SUM(n) AS BIGINT), MIN(oldest), MAX(newest), MAX(made) FROM (`+perState(s.states,
			`SELECT `+name+` AS queue, :state AS state, COUNT(*) AS n,
			MIN(ready_at)`+ifPending+` AS oldest, MAX(ready_at)`+ifPending+` AS newest, MAX(created_at)`+ifPending+` AS made FROM `+from+grouping,
		)+`) AS parts WHERE n > 0 GROUP BY queue, state ORDER BY queue`, args...)
}

// perState repeats a query for each state, which takes the place of :state, and
// joins the results. Given state IN (…), PostgreSQL may read the index's entries
// for every state and filter them.
func perState(states []state.State, query string) string {
	parts := make([]string, len(states))
	for i, s := range states {
		parts[i] = strings.ReplaceAll(query, ":state", "'"+string(s)+"'")
	}
	return strings.Join(parts, " UNION ALL ")
}
