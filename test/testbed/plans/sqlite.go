package plans

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/db"
)

var (
	subquery = regexp.MustCompile(`^(?:CO-ROUTINE|MATERIALIZE) (\S+)`)
	// access captures a table or its alias, the index if any, and the terms that narrow it.
	access = regexp.MustCompile(`^(?:SCAN|SEARCH) (\S+)(?: EXISTS)?(?: USING (?:COVERING )?INDEX (\w+))?[^(]*(\(.*\))?`)
)

func explainSQLite(ctx context.Context, d *db.DB, s statement) (plan, error) {
	steps, err := db.All(ctx, d, func(step *string) []any { return []any{new(int), new(int), new(int), step} }, `EXPLAIN QUERY PLAN `+s.sql)
	p := plan{text: "  " + strings.Join(steps, "\n  ")}
	var subqueries []string
	for _, step := range steps {
		if m := subquery.FindStringSubmatch(step); m != nil {
			subqueries = append(subqueries, m[1])
		}
		m := access.FindStringSubmatch(step)
		if m == nil || slices.Contains(subqueries, m[1]) || strings.Contains(step, "CONSTANT ROW") || strings.Contains(step, "VIRTUAL TABLE") {
			continue
		}
		switch table, index, terms := m[1], m[2], m[3]; {
		case terms != "" && !strings.Contains(step, "AUTOMATIC") && !strings.HasPrefix(terms, "(ANY("):
		case index != "":
			p.scans = append(p.scans, index)
		default:
			p.scans = append(p.scans, table)
		}
	}
	return p, err
}
