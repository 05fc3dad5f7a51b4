// Package db runs the same SQL on SQLite and PostgreSQL. It holds all that
// differs between them: the write path, row locks and the signal between replicas.
//
// Write queries as PostgreSQL takes them: $1 parameters, "= ANY($1)" for a
// []string, "SELECT json_array_elements_text(column::json)" for the members of a
// JSON list, and "FOR UPDATE" where a row must hold still. A time.Time is
// stored as Unix microseconds, and its zero value as NULL.
package db

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/platform/batch"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// WriteTimeout bounds a transaction. Nothing that began earlier can still commit.
const WriteTimeout = batch.Timeout

// Now is the clock's time as it will come back from the database: in UTC, to
// the microsecond.
func Now(clock clockwork.Clock) time.Time { return instant(clock.Now().UnixMicro(), true) }

func instant(micros int64, valid bool) time.Time {
	if !valid {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}

// DB is an open, migrated database. As a Querier it reads committed data.
type DB struct {
	engine
	writes  atomic.Int64
	crowd   int
	dialect dialect
	sqlite  *sqlite // nil on PostgreSQL
	damage  atomic.Pointer[damage]
	bulk    bulk
}

// engine is SQLite or PostgreSQL. Its exported methods are a DB's.
type engine interface {
	Querier
	transact(ctx context.Context, fn func(session) error) error
	write(ctx context.Context, stmts []*Stmt) error
	// Signal tells the other replicas' listeners about key, without waiting.
	// Signals may be merged or lost, so a listener must poll as well.
	Signal(key string)
	// Listen calls heard for the other replicas' signals until ctx ends.
	Listen(ctx context.Context, heard func(key string))
	// Doubts counts commits whose answer was lost. Each may have taken effect
	// without its AfterCommit functions running.
	Doubts() int64
	// Intact returns an ErrLost if SQLite's files, or PostgreSQL's database or one
	// of its tables, are gone. Any other error leaves that open.
	Intact(ctx context.Context) error
	// Close finishes the writes that are under way and closes every connection.
	Close()
}

// Querier is a DB or a Tx.
type Querier interface {
	// query calls next once per row, for the places to scan that row into.
	query(ctx context.Context, sql string, args []any, next func() []any) error
}

func (d *DB) query(ctx context.Context, sql string, args []any, next func() []any) error {
	return progressed(ctx, d.noted(d.engine.query(ctx, sql, args, next)))
}

type session interface {
	Querier
	exec(stmt *Stmt)
	// Part begins statements that touch other rows than those before, so that they
	// may be merged with them as the writes of a group are.
	Part()
	// later is query for rows that are needed only after the next flush.
	later(sql string, args []any, next func() []any)
	flush() error
	// lockNames locks each text that a query returns, in one order for every caller.
	lockNames(sql string, args []any)
	// script runs several statements that take no parameters.
	script(ctx context.Context, sql string) error
}

// Stmt is a statement that returns no rows.
type Stmt struct {
	sql  string
	args []any
	// kind is set if the statement can be merged with others.
	kind       *Mergeable
	contending []byte
	// Changed is the number of rows written. It is set once the commit is done.
	Changed int64
}

// Statement returns a Stmt for Write or Tx.Add.
func Statement(sql string, args ...any) *Stmt { return &Stmt{sql: sql, args: args} }

// Write commits the statements together, and returns once they are on disk.
// Concurrent writes share a commit and its sync; one that fails does so alone.
// On PostgreSQL a write that waits for a row lock holds up the others, so
// anything that may wait belongs in Tx.
func (d *DB) Write(ctx context.Context, stmts ...*Stmt) error {
	d.writes.Add(1)
	return d.noted(d.write(ctx, stmts))
}

// Tx is a transaction that reads as well as writes.
type Tx struct {
	session
	after []func()
}

// Tx runs fn in a transaction and commits it, unless fn returns an error. Once
// fn has begun, the end of ctx no longer stops the commit, so the caller knows
// the outcome. On SQLite every other writer waits for fn: it must be brief,
// and must not use the DB itself.
func (d *DB) Tx(ctx context.Context, fn func(*Tx) error) error {
	d.writes.Add(1)
	var tx Tx
	err := d.transact(ctx, func(s session) error {
		tx.session = s
		return fn(&tx)
	})
	if progressed(ctx, err) != nil {
		return d.noted(err)
	}
	for _, f := range tx.after {
		f()
	}
	return nil
}

// Exec commits one statement and returns the number of rows that it wrote.
func (d *DB) Exec(ctx context.Context, sql string, args ...any) (int64, error) {
	stmt := Statement(sql, args...)
	err := d.Tx(ctx, func(tx *Tx) error {
		tx.Add(stmt)
		return nil
	})
	return stmt.Changed, err
}

// Add runs stmts before the transaction's next query or its commit, which is
// where an error from them appears. This saves a round trip per statement.
func (tx *Tx) Add(stmts ...*Stmt) {
	for _, stmt := range stmts {
		tx.exec(stmt)
	}
}

// Exec is Add for a statement whose row count is of no interest.
func (tx *Tx) Exec(sql string, args ...any) { tx.exec(Statement(sql, args...)) }

// Flush runs what has been added so far, and the queries of Later.
func (tx *Tx) Flush() error { return tx.flush() }

// LockNames locks names that need have no row, until the transaction ends. Each
// call locks in one order, so a transaction must take all of its names in one call.
func (tx *Tx) LockNames(names []string) { tx.LockSelected(`SELECT unnest(CAST($1 AS TEXT[]))`, names) }

// LockSelected is LockNames for the names that a query returns. SQLite has one
// writer and needs no locks, so it does not run the query.
func (tx *Tx) LockSelected(sql string, args ...any) { tx.lockNames(sql, args) }

// AfterCommit runs f once the transaction is on disk, and never if it is not.
func (tx *Tx) AfterCommit(f func()) { tx.after = append(tx.after, f) }

// unavailable marks a failure that lies with the database or the way to it,
// and that a later try may not meet.
func unavailable(err error) error {
	e := fault.New(fault.Unavailable, "the database is not available; try again shortly")
	e.RetryAfter = 5 * time.Second
	if !errors.Is(err, context.Canceled) {
		e.Cause = err
	}
	return e
}
