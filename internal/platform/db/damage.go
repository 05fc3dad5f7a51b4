package db

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/ncruces/go-sqlite3"
)

// ErrDamaged begins the report of a fault in what a database holds.
var ErrDamaged = errors.New("the database is damaged")

// DamagedField is the field of the problem with which /healthz answers while there is an ErrDamaged.
const DamagedField = "integrity"

const (
	// mendedAfter is when damage to PostgreSQL that no call meets any more is forgotten,
	// since an index can be made again under a running server. SQLite's stays until a restart.
	mendedAfter = 10 * time.Minute
	// tablePatience is how long CheckPages may read one table.
	tablePatience = 5 * time.Minute
)

type damage struct {
	err error
	// until is zero if it is never forgotten.
	until time.Time
}

// isDamage reports whether the database itself says that it cannot read what it stored.
func isDamage(err error) bool {
	const badData, badIndex = "XX001", "XX002"
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code == badData || e.Code == badIndex
	}
	return errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB)
}

// noted remembers the damage that a call has met, and returns the call's error.
func (d *DB) noted(err error) error {
	if err == nil || !isDamage(err) {
		return err
	}
	found := &damage{err: fmt.Errorf("%w: %w", ErrDamaged, err)}
	if d.dialect.Postgres {
		found.until = time.Now().Add(mendedAfter)
	}
	d.damage.Store(found)
	return unavailable(found.err)
}

// Damage returns an ErrDamaged if a call or CheckPages has met damage. It reads nothing.
func (d *DB) Damage() error {
	found := d.damage.Load()
	if found == nil || !found.until.IsZero() && time.Now().After(found.until) {
		return nil
	}
	return found.err
}

// CheckPages reads all of SQLite's tables and indexes, for Damage to report what no call
// has met yet. It takes a table at a time, and returns those that it could not finish.
func (d *DB) CheckPages(ctx context.Context) (unfinished []string) {
	if d.dialect.Postgres {
		return nil
	}
	for _, table := range latestTables() {
		rest := d.Yield()
		err := checkSQLite(WithPatience(ctx, tablePatience), d, `SELECT * FROM pragma_quick_check($1) LIMIT 1`, table)
		if errors.Is(err, ErrDamaged) {
			d.damage.Store(&damage{err: err})
			return nil
		} else if err != nil {
			unfinished = append(unfinished, table)
		}
		rest(ctx)
	}
	return unfinished
}

// checkSQLite runs one of SQLite's own checks, and returns its first complaint.
func checkSQLite(ctx context.Context, q Querier, sql string, args ...any) error {
	verdicts, err := Values[string](ctx, q, sql, args...)
	if len(verdicts) > 0 && verdicts[0] != "ok" {
		complaint, _, _ := strings.Cut(strings.TrimPrefix(verdicts[0], "*** in database main ***\n"), "\n")
		return fmt.Errorf("%w: %s", ErrDamaged, complaint)
	}
	return err
}
