package db

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"text/template"
)

// Each migration is one template for both databases, so their schemas cannot
// drift apart. They apply in the order of their names. One that has been
// released is never edited: databases and backups name it by its number.
//
//go:embed migrations/*.sql
var migrations embed.FS

// dialect is what a migration may ask about its database.
type dialect struct {
	// Key is text that sorts byte by byte, for ids and names.
	Key  string
	Blob string
	// Clustered ends a table of small rows that is read by its primary key.
	Clustered string
	Postgres  bool
	// lock makes replicas that start together migrate one after another.
	lock string
	// begun asks whether the table schema_version exists.
	begun string
}

var (
	sqliteDialect = dialect{
		Key: "TEXT", Blob: "BLOB", Clustered: "WITHOUT ROWID",
		begun: `SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'schema_version')`,
	}

	postgresDialect = dialect{
		Key: `TEXT COLLATE "C"`, Blob: "BYTEA", Postgres: true,
		lock:  `SELECT pg_advisory_xact_lock(hashtext('switchboard schema'));`,
		begun: `SELECT EXISTS (SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'schema_version')`,
	}
)

// migrating marks a context whose transaction has no deadline, since a migration takes as long as the tables are.
type migrating struct{}

// migrated brings the schema up to date in one transaction. It closes the
// engine if it cannot.
func migrated(ctx context.Context, e *DB, d dialect) (*DB, error) {
	ctx = context.WithValue(ctx, migrating{}, true)
	if err := e.transact(ctx, func(s session) error { return released.migrate(ctx, s, d, released.latest()) }); err != nil {
		e.Close()
		return nil, fmt.Errorf("migrate the database: %w", err)
	}
	e.dialect = d
	return e, nil
}

// formats is a folder of migrations. Format n is what the first n of them make.
type formats struct{ fs.FS }

var released = formats{migrations}

func (f formats) files() []string {
	files, _ := fs.Glob(f, "migrations/*.sql") // fails only for a bad pattern
	return files
}

func (f formats) latest() int { return len(f.files()) }

// ErrNewer ends the refusal of a database or a backup that a later release wrote.
var ErrNewer = errors.New("upgrade switchboard")

func (f formats) know(format int) error {
	if format > f.latest() {
		return fmt.Errorf("its format (%d) is newer than this release reads (%d); %w", format, f.latest(), ErrNewer)
	}
	return nil
}

// of returns a database's format, which is 0 if it has no tables yet. It only reads.
func (f formats) of(ctx context.Context, q Querier, d dialect) (int, error) {
	begun, err := Value[bool](ctx, q, d.begun)
	if err != nil || !begun {
		return 0, err
	}
	format, err := Value[int](ctx, q, `SELECT COALESCE(MAX(version), 0) FROM schema_version`)
	return format, cmp.Or(err, f.know(format))
}

func (f formats) migrate(ctx context.Context, s session, d dialect, to int) error {
	if err := s.script(ctx, d.lock+`CREATE TABLE IF NOT EXISTS schema_version (version INTEGER NOT NULL)`); err != nil {
		return err
	}
	version, err := f.of(ctx, s, d)
	if err != nil {
		return err
	}
	for files := f.files(); version < to; version++ {
		file, err := template.ParseFS(f, files[version])
		if err != nil {
			return err
		}
		var sql strings.Builder
		if err := file.Execute(&sql, d); err != nil {
			return err
		}
		fmt.Fprintf(&sql, "\nDELETE FROM schema_version; INSERT INTO schema_version VALUES (%d);", version+1)
		if err := s.script(ctx, sql.String()); err != nil {
			return fmt.Errorf("%s: %w", path.Base(files[version]), err)
		}
	}
	return nil
}
