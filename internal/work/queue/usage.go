package queue

import (
	"maps"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/money"
	"github.com/switchboard/switchboard/internal/wire"
)

// unknownCost is stored until a cost is reported.
const unknownCost = -1

// usage is an attempt's or a todo's, as it is stored. cost is a money.USD, or unknownCost.
type usage struct{ cost, inputTokens, outputTokens int }

var noUsage = usage{cost: unknownCost}

// shown is nil if nothing was reported.
func (u usage) shown() *wire.Usage {
	if u == noUsage {
		return nil
	}
	shown := &wire.Usage{InputTokens: u.inputTokens, OutputTokens: u.outputTokens}
	if u.cost != unknownCost {
		shown.CostUSD = new(money.USD(u.cost).Dollars())
	}
	return shown
}

// raisedTo keeps the higher of each figure, so a late or repeated report takes nothing back.
func (u usage) raisedTo(reported *wire.Usage) usage {
	if reported == nil {
		return u
	}
	if reported.CostUSD != nil {
		u.cost = max(u.cost, int(money.FromDollars(*reported.CostUSD)))
	}
	return usage{u.cost, max(u.inputTokens, reported.InputTokens), max(u.outputTokens, reported.OutputTokens)}
}

// spending is what a Change adds to one endpoint's costs.
type spending struct{ cost, dearest int }

var updateTodoUsage = db.NewUpdate("todos", "id", "cost, input_tokens, output_tokens", "")

// takeUsage stores what a worker reports of an attempt of a locked todo. slug is the attempt's endpoint's.
func (c *Change) takeUsage(r *row, l lease, slug string, reported *wire.Usage) {
	before, now := l.usage, l.usage.raisedTo(reported)
	if now == before {
		return
	}
	rise := usage{max(now.cost, 0) - max(before.cost, 0), now.inputTokens - before.inputTokens, now.outputTokens - before.outputTokens}
	r.usage.inputTokens += rise.inputTokens
	r.usage.outputTokens += rise.outputTokens
	if now.cost != before.cost {
		r.usage.cost = max(r.usage.cost, 0) + rise.cost
		if c.spent == nil {
			c.spent = map[string]spending{}
		}
		s := c.spent[l.endpointID]
		c.spent[l.endpointID] = spending{s.cost + rise.cost, max(s.dearest, now.cost)}
	}
	c.Tx.Add(updateTodoUsage.Row(r.id, r.usage.cost, r.usage.inputTokens, r.usage.outputTokens))
	c.Tx.Exec(`UPDATE attempts SET cost = $3, input_tokens = $4, output_tokens = $5 WHERE todo_id = $1 AND seq = $2`,
		r.id, l.seq, now.cost, now.inputTokens, now.outputTokens)
	c.Tx.AfterCommit(func() { c.q.metrics.runs.used(slug, before, now, rise) })
}

// addCosts ends an INSERT INTO costs.
const addCosts = ` ON CONFLICT (endpoint_id, minute) DO UPDATE SET cost = costs.cost + excluded.cost, unknown = costs.unknown + excluded.unknown,
	dearest = CASE WHEN excluded.dearest > costs.dearest THEN excluded.dearest ELSE costs.dearest END,
	last_at = CASE WHEN excluded.last_at > costs.last_at THEN excluded.last_at ELSE costs.last_at END`

// writeCosts adds what takeUsage has gathered to the present minute. It goes in the
// order of the endpoints, so that two transactions cannot each wait for the other.
func (c *Change) writeCosts() {
	if len(c.spent) == 0 {
		return
	}
	c.Tx.Part()
	for _, endpointID := range slices.Sorted(maps.Keys(c.spent)) {
		s := c.spent[endpointID]
		c.Tx.Exec(`INSERT INTO costs (endpoint_id, minute, last_at, cost, dearest, unknown) VALUES ($1, $2, $3, $4, $5, 0)`+addCosts,
			endpointID, c.now.Truncate(time.Minute), c.now, s.cost, s.dearest)
	}
}
