package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/ncruces/go-sqlite3/driver"
)

const databaseURLVariable = "SWITCHBOARD_TEST_DATABASE_URL"

// cluster is the PostgreSQL server in which each run gets a database.
type cluster struct {
	url     *url.URL
	admin   *sql.DB
	version string
}

// openCluster refuses a server that acknowledges a commit before it is on disk.
func openCluster(ctx context.Context, rawURL string) (*cluster, error) {
	u, err := url.Parse(rawURL)
	if err != nil || !strings.HasPrefix(u.Scheme, "postgres") {
		return nil, fmt.Errorf("%s must be a postgres:// URL: run the benchmark under ../scripts/with-postgres", databaseURLVariable)
	}
	admin, err := sql.Open("pgx", rawURL)
	if err != nil {
		return nil, err
	}
	c := &cluster{url: u, admin: admin}
	var durable bool
	err = admin.QueryRowContext(ctx, `
		SELECT split_part(current_setting('server_version'), ' ', 1),
			current_setting('fsync') = 'on' AND current_setting('synchronous_commit') <> 'off'`,
	).Scan(&c.version, &durable)
	if err == nil && !durable {
		err = errors.New("the PostgreSQL server is not durable: turn on fsync and synchronous_commit")
	}
	if err != nil {
		admin.Close()
		return nil, err
	}
	return c, nil
}

func (c *cluster) close() { c.admin.Close() }

// createDatabase returns the URL of an empty database, and a function that drops
// it. Dropping forces a checkpoint, so no run pays for the writes of the last.
func (c *cluster) createDatabase(ctx context.Context) (databaseURL string, drop func() error, err error) {
	name := "bench_" + strings.ToLower(rand.Text())
	if _, err := c.admin.ExecContext(ctx, "CREATE DATABASE "+name); err != nil {
		return "", nil, err
	}
	u := *c.url
	u.Path = "/" + name
	return u.String(), func() error {
		_, err := c.admin.ExecContext(context.WithoutCancel(ctx), "DROP DATABASE "+name+" WITH (FORCE)")
		return err
	}, nil
}

// table is where a contender keeps one row for each delivery.
type table struct{ driver, source, name string }

func postgresTable(databaseURL, name string) *table { return &table{"pgx", databaseURL, name} }

func sqliteTable(path, name string) *table {
	// mode=rw fails on a missing file, where the default would create it.
	source := url.URL{Scheme: "file", Path: path, RawQuery: "mode=rw"}
	return &table{"sqlite3", source.String(), name}
}

// beside returns another table of the same database.
func (t table) beside(name string) *table {
	t.name = name
	return &t
}

// number runs a query that returns one.
func (t *table) number(ctx context.Context, query string) (n int, err error) {
	db, err := sql.Open(t.driver, t.source)
	if err != nil {
		return 0, err
	}
	defer db.Close()
	if err := db.QueryRowContext(ctx, query).Scan(&n); err != nil {
		return 0, fmt.Errorf("%s: %w", query, err)
	}
	return n, nil
}

// exec runs a statement beside the server.
func (t *table) exec(ctx context.Context, statement string) error {
	db, err := sql.Open(t.driver, t.source)
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.ExecContext(ctx, statement)
	return err
}

// count returns how many rows meet an SQL condition.
func (t *table) count(ctx context.Context, condition string) (int, error) {
	return t.number(ctx, "SELECT count(*) FROM "+t.name+" WHERE "+condition)
}

// databaseSize is the room that all tables and indexes take. It leaves out the
// write-ahead log, which is reused, and PostgreSQL's own catalog.
func (t *table) databaseSize(ctx context.Context) (int, error) {
	if t.driver == "pgx" {
		return t.number(ctx, `SELECT sum(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables`)
	}
	return t.number(ctx, `SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`)
}

// expect fails unless as many rows meet the condition as the acknowledged deliveries call for.
func (t *table) expect(ctx context.Context, want int, condition string) error {
	stored, err := t.count(ctx, condition)
	if err == nil && stored != want {
		err = fmt.Errorf("%s has %d rows where %s, and what was acknowledged calls for %d", t.name, stored, condition, want)
	}
	return err
}
