package queue

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/money"
)

// Day is an endpoint's runs in 24 hours.
type Day struct {
	Runs Tally `json:"runs" doc:"One that reported a cost is no longer counted once its todo is pruned."`
	Spent
}

// Days returns the n days that end at until, oldest first. It reads at most limit
// attempts and limit minutes of costs, and whole is false if there were more.
func (q *Queue) Days(ctx context.Context, e endpoint.Endpoint, until time.Time, n, limit int) (days []Day, whole bool, err error) {
	type sum struct {
		day, rows, runs, unknown, cost int
		priced, ofAttempts             bool
	}
	since := until.Add(-time.Duration(n) * BudgetWindow)
	args := []any{e.ID, since, until, limit + 1, since.Truncate(time.Minute)}
	// Given the queues as a list, PostgreSQL would read all of the endpoint's attempts.
	var ofQueues []string
	for _, name := range e.Queues {
		args = append(args, name)
		ofQueues = append(ofQueues, `SELECT (claimed_at - $2 - 1) / 86400000000 AS day, cost >= 0 AS priced, `+unpriced+` AS unknown FROM attempts
			WHERE endpoint_id = $1 AND claimed_at > $2 AND claimed_at <= $3 AND queue = $`+strconv.Itoa(len(args)))
	}
	sums, err := db.All(ctx, q.DB, func(s *sum) []any {
		return []any{&s.ofAttempts, &s.day, &s.rows, &s.runs, &s.unknown, &s.cost, &s.priced}
	}, `SELECT FALSE, day, COUNT(*), CAST(SUM(unknown) AS BIGINT), CAST(SUM(unknown) AS BIGINT), CAST(SUM(cost) AS BIGINT), MAX(dearest) >= 0 FROM (
			SELECT (last_at - $2 - 1) / 86400000000 AS day, cost, dearest, unknown FROM costs
			WHERE endpoint_id = $1 AND minute >= $5 AND minute <= $3 AND last_at > $2 AND last_at <= $3 LIMIT $4) AS minutes GROUP BY day
		UNION ALL SELECT TRUE, day, COUNT(*), COUNT(*) FILTER (WHERE priced OR unknown), COUNT(*) FILTER (WHERE unknown), 0, FALSE FROM (
			`+strings.Join(ofQueues, " UNION ALL ")+` LIMIT $4) AS runs GROUP BY day`, args...)
	days = make([]Day, n)
	read := map[bool]int{}
	for _, s := range sums {
		d := &days[s.day]
		read[s.ofAttempts] += s.rows
		d.Runs.Count, d.UnknownRuns = d.Runs.Count+s.runs, d.UnknownRuns+s.unknown
		if s.priced {
			d.CostUSD = new(money.USD(s.cost))
		}
	}
	whole = max(read[false], read[true]) <= limit
	for i := range days {
		days[i].Runs.More, days[i].UnknownAtLeast = !whole, !whole
	}
	return days, whole, err
}
