package queue

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/money"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// Reported costs are summed by endpoint and minute in costs, which no retention
// shortens. Runs with no cost are found among the attempts, so that a claim need
// write nothing for them, and are added to costs when they are pruned.

// keepCosts covers a budget's day, and a weekly digest that has failed a few times.
const keepCosts = 28 * 24 * time.Hour

// unpriced is true of an attempt that counts as a run of unknown cost. One that
// was released within a minute and reported nothing is taken not to have run.
const unpriced = `cost < 0 AND NOT (outcome = 'released' AND ended_at - claimed_at < 60000000 AND input_tokens + output_tokens = 0)`

// Cost is what one endpoint's runs cost in a period.
type Cost struct {
	Endpoint string `json:"endpoint" doc:"The endpoint's slug."`
	Spent
	MaxCostPerDay money.USD `json:"max_cost_per_day,omitempty"`
}

// Spent is what some runs cost.
type Spent struct {
	CostUSD        *money.USD `json:"cost_usd,omitempty" doc:"The sum of what was reported. Absent if no run reported a cost."`
	UnknownRuns    int        `json:"unknown_runs" doc:"Runs that have reported no cost."`
	UnknownAtLeast bool       `json:"unknown_at_least,omitempty" doc:"There were too many runs to look at all, so more may be unknown."`
}

// String never gives an unknown cost as zero.
func (c Spent) String() string {
	unknown := text.Plural(c.UnknownRuns, "run")
	if c.UnknownAtLeast {
		unknown = "at least " + unknown
	}
	switch {
	case c.CostUSD == nil && c.UnknownRuns == 0:
		return "no runs"
	case c.CostUSD == nil:
		return "unknown for " + unknown
	case c.UnknownRuns == 0:
		return c.CostUSD.String()
	}
	return c.CostUSD.String() + ", and unknown for " + unknown
}

// Costs returns one for each of the endpoints that has a budget or had a run after
// since. It shares out about lookAt attempts in which to find runs of unknown cost.
func (q *Queue) Costs(ctx context.Context, endpoints []endpoint.Endpoint, since time.Time, lookAt int) ([]Cost, error) {
	byID, ids, byQueue, shares := map[string]*Cost{}, []string{}, map[string][]string{}, 1
	for _, e := range endpoints {
		byID[e.ID], ids = &Cost{Endpoint: e.Slug, MaxCostPerDay: e.MaxCostPerDay}, append(ids, e.ID)
		for _, name := range e.Queues {
			byQueue[name], shares = append(byQueue[name], e.ID), shares+1
		}
	}
	type sum struct {
		id            string
		cost, unknown int
		flag          bool
	}
	sums, err := db.All(ctx, q.DB, func(s *sum) []any { return []any{&s.id, &s.cost, &s.unknown, &s.flag} },
		`SELECT endpoint_id, CAST(SUM(cost) AS BIGINT), CAST(SUM(unknown) AS BIGINT), MAX(dearest) >= 0 FROM costs
		WHERE endpoint_id = ANY($1) AND minute >= $2 AND last_at > $3 GROUP BY endpoint_id`, ids, since.Truncate(time.Minute), since)
	if err != nil {
		return nil, err
	}
	for _, s := range sums {
		byID[s.id].UnknownRuns = s.unknown
		if s.flag {
			byID[s.id].CostUSD = new(money.USD(s.cost))
		}
	}
	const recent = `FROM attempts WHERE endpoint_id = endpoints.id AND queue = $2 AND claimed_at > $3 ORDER BY claimed_at DESC`
	for name, ids := range byQueue {
		sums, err := db.All(ctx, q.DB, func(s *sum) []any { return []any{&s.id, &s.unknown, &s.flag} },
			`SELECT id, (SELECT COUNT(*) FROM (SELECT `+unpriced+` AS unknown `+recent+` LIMIT $4) AS runs WHERE unknown),
			(SELECT 1 `+recent+` LIMIT 1 OFFSET $4) IS NOT NULL FROM endpoints WHERE id = ANY($1)`, ids, name, since, max(lookAt/shares, 10))
		if err != nil {
			return nil, err
		}
		for _, s := range sums {
			c := byID[s.id]
			c.UnknownRuns, c.UnknownAtLeast = c.UnknownRuns+s.unknown, c.UnknownAtLeast || s.flag
		}
	}
	costs := []Cost{}
	for _, id := range ids {
		if c := byID[id]; c.CostUSD != nil || c.UnknownRuns > 0 || c.MaxCostPerDay > 0 {
			costs = append(costs, *c)
		}
	}
	return costs, nil
}

// keepUnpriced adds to costs the runs of unknown cost of todos that tx is about to prune.
func keepUnpriced(tx *db.Tx, todoIDs []string, now time.Time) {
	// Only the todos may pick an index.
	tx.Exec(`INSERT INTO costs (endpoint_id, minute, last_at, cost, dearest, unknown)
		SELECT endpoint_id || '', claimed_at - claimed_at % 60000000, MAX(claimed_at), 0, -1, COUNT(*) FROM attempts
		WHERE todo_id = ANY($1) AND claimed_at + 0 > $2 AND `+unpriced+` GROUP BY 1, 2 ORDER BY 1, 2`+addCosts, todoIDs, now.Add(-keepCosts))
}

// PruneCosts forgets those that nothing reads any more.
func (q *Queue) PruneCosts(ctx context.Context) error {
	return q.DB.DeleteInBatches(ctx, batchSize,
		`DELETE FROM costs WHERE minute <= (SELECT MAX(minute) FROM (SELECT minute FROM costs WHERE minute <= $1 ORDER BY minute LIMIT $2) AS batch)`,
		q.Clock.Now().Add(-keepCosts))
}
