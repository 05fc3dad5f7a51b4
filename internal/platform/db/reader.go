package db

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Reader is a database as it was found. Nothing is created or migrated, so ask
// for its Format before anything else.
type Reader struct {
	Querier
	Close   func()
	dialect dialect
}

// ReadSQLite opens a file that exists, and leaves no other beside it.
func ReadSQLite(path string) (*Reader, error) {
	file, err := os.Open(path) // for an error that names the cause
	if err != nil {
		return nil, err
	}
	_ = file.Close()
	mode := "&mode=ro"
	// With no log there is no server. A reader would create one, and could not remove it.
	if _, err := os.Stat(logPath(path)); errors.Is(err, fs.ErrNotExist) {
		mode += "&immutable=1"
	}
	conn, err := openSQLiteConn(path, mode, readerPragmas)
	if err != nil {
		return nil, err
	}
	s := &sqlite{path: path, reads: newReads(), readers: make(chan *sqliteConn, 1)}
	s.readers <- conn
	return &Reader{s, conn.close, sqliteDialect}, nil
}

// ReadPostgres connects at the first query.
func ReadPostgres(ctx context.Context, url string) (*Reader, error) {
	config, err := parsePostgresURL(url)
	if err != nil {
		return nil, err
	}
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe // there may be a pooler
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, err
	}
	return &Reader{&postgres{pool: pool}, pool.Close, postgresDialect}, nil
}

// Format is the number of migrations that it has had. For one that a later
// release wrote, it comes with an ErrNewer.
func (r *Reader) Format(ctx context.Context) (int, error) { return released.of(ctx, r, r.dialect) }

// LatestFormat is the one that this release reads.
func LatestFormat() int { return released.latest() }

// PostgresSettings returns PostgreSQL's settings by name, as they are for our role and database.
func (r *Reader) PostgresSettings(ctx context.Context) (map[string]string, error) {
	return One(ctx, r, func(settings *map[string]string) []any { return []any{JSON(settings)} },
		`SELECT CAST(json_object_agg(name, setting) AS TEXT) FROM pg_settings`)
}
