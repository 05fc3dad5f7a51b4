// Package dbtest gives a test an empty database of each kind.
package dbtest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/switchboard/switchboard/internal/platform/db"
)

const variable = "SWITCHBOARD_TEST_DATABASE_URL"

// Location is where a test's data lives: in Dir, or on PostgreSQL if URL is set.
type Location struct{ Dir, URL string }

// Each runs test once on each kind of database, in parallel with other tests.
func Each(t *testing.T, test func(*testing.T, Location)) {
	t.Helper()
	each(t, Postgres, test)
}

func each(t *testing.T, postgres func(testing.TB) Location, test func(*testing.T, Location)) {
	t.Helper()
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(t, SQLite(t))
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, postgres(t))
	})
}

// SQLite returns an empty folder.
func SQLite(t testing.TB) Location { return Location{Dir: t.TempDir()} }

// Postgres creates a database that is dropped when the test ends.
func Postgres(t testing.TB) Location {
	t.Helper()
	return copyOf(t, "template1")
}

func copyOf(t testing.TB, template string) Location {
	t.Helper()
	name, address := create(t, template)
	t.Cleanup(func() { drop(t, name) })
	return Location{Dir: t.TempDir(), URL: address}
}

func create(t testing.TB, template string) (name, address string) {
	t.Helper()
	server := os.Getenv(variable)
	if server == "" {
		Lacks(t, "PostgreSQL: set "+variable+", or run under scripts/with-postgres")
	}
	parsed, err := url.Parse(server)
	if err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
	name = "switchboard_test_" + strings.ToLower(rand.Text())
	administer(t, "CREATE DATABASE "+name+" TEMPLATE "+template)
	parsed.Path = "/" + name
	return name, parsed.String()
}

func drop(t testing.TB, name string) { administer(t, "DROP DATABASE "+name+" WITH (FORCE)") }

// Lacks skips a test that needs something which this machine does not have.
// Under CI it fails the test, so that no suite goes missing unseen.
func Lacks(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal("needs " + what)
	}
	t.Skip("needs " + what)
}

// Open connects to the location's database until the test ends.
func (l Location) Open(t testing.TB) *db.DB {
	t.Helper()
	d, err := l.Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.Close)
	return d
}

// Connect is Open for a caller that wants the error, and closes the result itself.
func (l Location) Connect(ctx context.Context) (*db.DB, error) {
	if l.URL != "" {
		return db.OpenPostgres(ctx, l.URL)
	}
	return db.OpenSQLite(ctx, l.file())
}

func (l Location) file() string { return filepath.Join(l.Dir, "switchboard.db") }

func administer(t testing.TB, sql string) {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, os.Getenv(variable))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(ctx) }()
	if _, err := conn.Exec(ctx, sql); err != nil {
		t.Fatal(err)
	}
}
