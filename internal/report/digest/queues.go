package digest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/platform/duration"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// queueFacts is what the sections found about one queue.
type queueFacts struct {
	open    queue.Depth
	leases  queue.StalledLeases
	deaths  queue.Deaths
	granted bool
}

func (rep *report) queue(name string) *queueFacts {
	if rep.queues[name] == nil {
		rep.queues[name] = &queueFacts{}
	}
	return rep.queues[name]
}

// queueEntries returns a line for each queue, those with the most dead letters first.
func (rep *report) queueEntries() (entries []entry) {
	names := slices.Clone(rep.Queues)
	if len(names) == 0 {
		names = slices.Collect(maps.Keys(rep.queues))
	}
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(rep.queue(b).deaths.Count-rep.queue(a).deaths.Count, strings.Compare(a, b))
	})
	for _, name := range names {
		entries = append(entries, rep.queueEntry(name, rep.queue(name)))
	}
	return entries
}

// queueEntry gives no number, and never says quiet, for what was not measured.
func (rep *report) queueEntry(name string, q *queueFacts) entry {
	waited := rep.at.Sub(q.open.Oldest)
	stalled := q.leases.Lapsed + q.leases.Overdue
	e := entry{
		name: name, deaths: q.deaths.Latest, path: "/todos?queue=" + name,
		attention: q.deaths.Count > 0 || stalled > 0 || q.open.Pending.Count > 0 && waited > rep.threshold,
	}
	var dead, leases, open string
	if q.deaths.Count > 0 {
		dead = text.Plural(q.deaths.Count, "dead letter") + inBrackets(some(q.deaths.Retried, "retried since"))
	}
	if stalled > 0 {
		leases = text.Plural(stalled, "stalled lease") +
			inBrackets(list(", ", some(q.leases.Lapsed, "lapsed"), some(q.leases.Overdue, "claimed over "+duration.Format(rep.threshold))))
	}
	if q.open != (queue.Depth{}) || e.attention {
		open = fmt.Sprint(q.open.Pending.Count, " pending")
		if q.open.Pending.Count > 0 {
			open += " · oldest pending " + age(waited)
		}
		open = list(" · ", open, fmt.Sprint(q.open.Claimed.Count, " claimed"), some(q.open.Waiting.Count, "waiting"), some(q.open.Retrying.Count, "awaiting a retry"))
	}
	e.facts = list(" · ", rep.unless(titleDeaths, dead), rep.unless(titleLeases, leases), rep.unless(titleOpen, open))
	switch {
	case e.facts != "":
	case q.granted || rep.failed(titleEndpoints):
		e.facts = "quiet"
	default: // a misspelt name must not pass for calm
		e.facts, e.attention = "no endpoint has this queue", true
	}
	return e
}

func (rep *report) unless(sectionTitle, facts string) string {
	if rep.failed(sectionTitle) {
		return strings.ToLower(sectionTitle) + " unavailable"
	}
	return facts
}

// age keeps the two largest units.
func age(d time.Duration) string {
	switch {
	case d >= 24*time.Hour:
		d = d.Truncate(time.Hour)
	case d >= time.Minute:
		d = d.Truncate(time.Minute)
	}
	return duration.Format(max(d.Truncate(time.Second), time.Second))
}

// some is nothing for a count of zero.
func some(n int, what string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprint(n, " ", what)
}

func inBrackets(s string) string {
	if s == "" {
		return ""
	}
	return " (" + s + ")"
}

// list joins the parts that are not empty.
func list(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), separator)
}
