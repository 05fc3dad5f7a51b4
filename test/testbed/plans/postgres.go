package plans

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
)

var (
	seqScan   = regexp.MustCompile(`Seq Scan on (\w+)`)
	indexScan = regexp.MustCompile(`Index (?:Only )?Scan (?:Backward )?(?:using|on) (\w+).*(?:\n\s*Index Cond: (.*))?(?:\n\s*Filter: (.*))?`)
)

func explainPostgres(ctx context.Context, d *db.DB, s statement) (p plan, err error) {
	if p.text, err = genericPlan(ctx, d, s); err != nil {
		return p, err
	}
	for _, m := range seqScan.FindAllStringSubmatch(p.text, -1) {
		p.scans = append(p.scans, m[1])
	}
	for _, m := range indexScan.FindAllStringSubmatch(p.text, -1) {
		columns, err := db.Values[string](ctx, d, `SELECT attname FROM pg_attribute WHERE attrelid = to_regclass($1) ORDER BY attnum`, m[1])
		if err != nil {
			return p, err
		}
		if !narrows(columns, m[2], m[3]) {
			p.scans = append(p.scans, m[1])
		}
	}
	return p, nil
}

// narrows reports whether an index leads to the rows. Only conditions on its
// leading columns do that. One past a gap, or a list of values for the next
// column that is left to the filter, is tried on every entry.
func narrows(columns []string, condition, filter string) bool {
	compared := func(column string) bool {
		return regexp.MustCompile(`\(` + column + ` [=<>]`).MatchString(condition)
	}
	gap := slices.IndexFunc(columns, func(column string) bool { return !compared(column) })
	return gap < 0 || gap > 0 && !slices.ContainsFunc(columns[gap:], compared) && !strings.Contains(filter, "("+columns[gap]+" = ANY")
}

// genericPlan goes through db, whose connections have the planner's settings.
// Those keep the arguments' values from mattering.
func genericPlan(ctx context.Context, d *db.DB, s statement) (text string, err error) {
	var types, values string
	for _, arg := range s.args {
		types, values = types+", "+typeOf(arg), values+", NULL"
	}
	if len(s.args) > 0 {
		types, values = "("+types[2:]+")", "("+values[2:]+")"
	}
	err = d.Tx(ctx, func(tx *db.Tx) error {
		tx.Exec(`PREPARE audited` + types + ` AS ` + s.sql)
		if _, err := db.Value[int](ctx, tx, `SELECT 1`); err != nil { // sends it before the driver describes the next
			return err
		}
		lines, err := db.Values[string](ctx, tx, `EXPLAIN (COSTS OFF) EXECUTE audited`+values)
		text = "  " + strings.Join(lines, "\n  ")
		tx.Exec(`DEALLOCATE audited`)
		return err
	})
	return text, err
}

// typeOf names the types that an insert's parameters cannot be inferred to have.
func typeOf(arg any) string {
	switch arg.(type) {
	case int, time.Time:
		return "bigint"
	case bool:
		return "boolean"
	case []byte:
		return "bytea"
	}
	return "unknown"
}
