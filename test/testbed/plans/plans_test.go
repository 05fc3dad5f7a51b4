package plans

import (
	"testing"

	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

// A database that words its plans in a new way must not turn the check into a pass.
func TestScansAreToldFromLookups(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, at dbtest.Location) {
		a, d := sqlite, at.Open(t)
		if at.URL != "" {
			a = postgres
		}
		for sql, scans := range map[string]bool{
			`SELECT title FROM todos WHERE id = $1`:                                                     false,
			`SELECT COUNT(*) FROM (SELECT 1 FROM todos WHERE endpoint_id = $1 LIMIT 5) AS few`:          false,
			`SELECT id FROM todos WHERE title = $1`:                                                     true,
			`SELECT COUNT(*) FROM todos WHERE queue = $1`:                                               true,
			`SELECT MAX(ready_at) FROM todos t WHERE kind = $1`:                                         true,
			`DELETE FROM attempts WHERE claimant = $1`:                                                  true,
			`SELECT (SELECT MAX(id) FROM events WHERE actor = e.name) FROM endpoints e WHERE e.id = $1`: true,
		} {
			p, err := a.explain(t.Context(), d, statement{sql, []any{""}})
			if err != nil || len(p.scans) > 0 != scans {
				t.Errorf("%s: scans %v, error %v\n%s", sql, p.scans, err, p.text)
			}
		}
	})
}

func TestAnIndexNarrowsOnlyByItsLeadingColumns(t *testing.T) {
	columns := []string{"endpoint_id", "state", "queue"}
	for _, c := range []struct {
		condition, filter string
		want              bool
	}{
		{"((endpoint_id = $1) AND (state = $2))", "(kind = $3)", true},
		{"(state = $1)", "", false},
		{"((endpoint_id = $1) AND (queue = $2))", "", false},
		{"(endpoint_id = $1)", "(state = ANY ($2))", false},
	} {
		if narrows(columns, c.condition, c.filter) != c.want {
			t.Errorf("%+v", c)
		}
	}
}
