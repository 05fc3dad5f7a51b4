package db

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
)

// ErrLost is for a database that is no longer the one that was opened.
var ErrLost = errors.New("the database was removed, replaced or emptied under the running server")

// LostField is the field of the problem with which a server answers while it has an ErrLost.
const LostField = "database"

func lost(format string, args ...any) error {
	return unavailable(fmt.Errorf("%w: %s", ErrLost, fmt.Sprintf(format, args...)))
}

func (s *sqlite) Intact(context.Context) error { return s.files.check() }

func (p *postgres) Intact(ctx context.Context) error {
	const noSuchDatabase = "3D000"
	missing, err := missingTables(ctx, p)
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Code == noSuchDatabase {
		return lost("%s", e.Message)
	}
	if missing != "" {
		return lost("it lacks the tables %s", missing)
	}
	return err
}

var createsTable = regexp.MustCompile(`(?m)^CREATE TABLE (\w+)`)

// latestTables goes by the migrations' text, as long as none drops a table for good. Running them
// on a scratch database, as tables does, would cost each start 50 ms and 7 MB.
var latestTables = sync.OnceValue(func() (names []string) {
	for _, file := range released.files() {
		sql, _ := fs.ReadFile(released, file) // it is embedded
		for _, match := range createsTable.FindAllSubmatch(sql, -1) {
			names = append(names, string(match[1]))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(append(names, "schema_version")))) // a table may have been made again
})

// missingTables lists those of the latest format that a PostgreSQL database lacks.
func missingTables(ctx context.Context, q Querier) (string, error) {
	missing, err := Values[string](ctx, q, `SELECT name FROM unnest(CAST($1 AS TEXT[])) AS name WHERE to_regclass(name) IS NULL`, latestTables())
	return strings.Join(missing, ", "), err
}
