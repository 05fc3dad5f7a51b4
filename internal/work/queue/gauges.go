package queue

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/wire/state"
)

const (
	// maxQueueLabels bounds the series that owners can make by naming queues.
	maxQueueLabels = 50
	otherLabel     = "__other__"

	// Up to inlineHistory todos in a finished state are counted at each scrape. A count
	// of more is made again after recountAfter, and not shown after staleHistory.
	inlineHistory = 20_000
	recountAfter  = time.Minute
	staleHistory  = 5 * time.Minute
)

var (
	todosDesc = prometheus.NewDesc("switchboard_queue_todos",
		"Stored todos.", []string{"queue", "state"}, nil)
	oldestDesc = prometheus.NewDesc("switchboard_queue_oldest_pending_seconds",
		"How long the oldest pending todo has waited, or 0.", []string{"queue"}, nil)
)

// gauges asks the database at each scrape. If that fails they are left out,
// since a zero would pass for calm.
type gauges struct {
	q *Queue

	mu sync.Mutex
	// history holds the finished states that are too long to count at each scrape.
	history   map[state.State]counted
	scrapedAt time.Time
}

type counted struct {
	groups []group
	at     time.Time
}

func (*gauges) Describe(ch chan<- *prometheus.Desc) {
	ch <- todosDesc
	ch <- oldestDesc
}

func (g *gauges) Collect(ch chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), db.ScrapeTimeout)
	defer cancel()
	groups, err := g.groups(ctx)
	if err != nil {
		return
	}
	slices.SortFunc(groups, func(a, b group) int { return strings.Compare(a.queue, b.queue) })
	counts := map[string]map[string]int{}
	ages := map[string]time.Duration{}
	for _, group := range groups {
		label := group.queue
		if counts[label] == nil && len(counts) >= maxQueueLabels {
			label = otherLabel
		}
		if counts[label] == nil {
			counts[label] = map[string]int{}
			for _, s := range state.All {
				counts[label][string(s.Info().Public)] = 0
			}
		}
		counts[label][string(group.state.Info().Public)] += group.count
		if group.state == state.Pending {
			ages[label] = max(ages[label], g.q.Clock.Since(group.oldest))
		}
	}
	for label, byState := range counts {
		for name, n := range byState {
			ch <- prometheus.MustNewConstMetric(todosDesc, prometheus.GaugeValue, float64(n), label, name)
		}
		ch <- prometheus.MustNewConstMetric(oldestDesc, prometheus.GaugeValue, ages[label].Seconds(), label)
	}
}

// groups counts all but the finished states whose last count is still fresh.
func (g *gauges) groups(ctx context.Context) ([]group, error) {
	var kept []group
	g.mu.Lock()
	g.scrapedAt = g.q.Clock.Now()
	states := slices.DeleteFunc(slices.Clone(state.All), func(s state.State) bool {
		last, ok := g.history[s]
		if !ok && !s.Open() { // if this count runs out of time, CountHistory takes it over
			g.history[s] = counted{}
		}
		fresh := ok && g.scrapedAt.Sub(last.at) < staleHistory
		if fresh {
			kept = append(kept, last.groups...)
		}
		return fresh
	})
	g.mu.Unlock()
	groups, err := g.count(ctx, states)
	return append(groups, kept...), err
}

// count also decides, for each finished state among them, whether to keep its count.
func (g *gauges) count(ctx context.Context, states []state.State) ([]group, error) {
	endpointIDs, err := db.Values[string](ctx, g.q.DB, `SELECT id FROM endpoints`)
	if err != nil {
		return nil, err
	}
	groups, err := g.q.count(ctx, selection{endpointIDs: endpointIDs, states: states})
	if err != nil {
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, s := range states {
		c, total := counted{at: g.q.Clock.Now()}, 0
		for _, group := range groups {
			if group.state == s {
				c.groups, total = append(c.groups, group), total+group.count
			}
		}
		delete(g.history, s)
		if total > inlineHistory && !s.Open() {
			g.history[s] = c
		}
	}
	return groups, nil
}

// CountHistory keeps the gauges of a long history fresh, while somebody scrapes them.
func (q *Queue) CountHistory(ctx context.Context) (err error) {
	g := q.metrics.gauges
	g.mu.Lock()
	due := slices.DeleteFunc(slices.Clone(state.All), func(s state.State) bool {
		last, ok := g.history[s]
		return !ok || !g.scrapedAt.After(last.at) || q.Clock.Since(last.at) < recountAfter
	})
	g.mu.Unlock()
	if len(due) > 0 {
		_, err = g.count(ctx, due)
	}
	return err
}
