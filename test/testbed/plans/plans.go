// Package plans fails a suite whose servers ran a statement that reads all of a
// table or an index. It needs no list of queries: it sees whatever tests provoke.
// With SWITCHBOARD_TEST_PLANS set, go test -v prints every plan.
package plans

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

// statement is some SQL, with the arguments that it first had.
type statement struct {
	sql  string
	args []any
}

// audit is the statements that have run on one kind of database.
type audit struct {
	create  func(testing.TB) dbtest.Location
	explain func(context.Context, *db.DB, statement) (plan, error)

	seen      sync.Map
	unchecked []statement // under mu
}

// plan is a database's own account of a statement, and the tables or indexes
// of which that reads all.
type plan struct {
	text  string
	scans []string
}

var (
	sqlite   = &audit{create: dbtest.SQLite, explain: explainSQLite}
	postgres = &audit{create: dbtest.Postgres, explain: explainPostgres}

	mu      sync.Mutex
	running int
)

// Join counts t among the tests that run servers. The last of them to end checks
// every new statement, so a test that joins before it calls Parallel shares one
// check with its whole package.
func Join(t testing.TB) {
	mu.Lock()
	defer mu.Unlock()
	running++
	t.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		if running--; running == 0 {
			sqlite.check(t)
			postgres.check(t)
		}
	})
}

// Watcher returns what to tell of the statements that a server runs at a location.
func Watcher(at dbtest.Location) func(sql string, args []any) {
	if at.URL != "" {
		return postgres.see
	}
	return sqlite.see
}

func (a *audit) see(sql string, args []any) {
	if _, again := a.seen.LoadOrStore(sql, true); !again {
		mu.Lock()
		defer mu.Unlock()
		a.unchecked = append(a.unchecked, statement{sql, slices.Clone(args)})
	}
}

// check asks a new, empty database. The verdict then depends on no test's rows,
// and is about the plans that a server starts with and keeps through a burst.
func (a *audit) check(t testing.TB) {
	statements := a.unchecked
	if a.unchecked = nil; len(statements) == 0 {
		return
	}
	ctx := context.Background() // the test's has ended
	d, err := a.create(t).Migrated(t).Connect(ctx)
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	for _, s := range statements {
		p, err := a.explain(ctx, d, s)
		sql := strings.Join(strings.Fields(s.sql), " ")
		if err != nil {
			t.Errorf("no plan for %s: %v", sql, err)
		}
		if os.Getenv("SWITCHBOARD_TEST_PLANS") != "" {
			fmt.Printf("PLAN %s\n%s\n", sql, p.text)
		}
		for _, name := range p.scans {
			if !excused(sql, name) {
				t.Errorf("one of this package's tests ran a statement that scans %s; narrow it, or give a reason in plans/excused.go:\n%s\n%s", name, sql, p.text)
			}
		}
	}
}
