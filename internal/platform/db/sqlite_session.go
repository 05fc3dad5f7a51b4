package db

import (
	"context"
	"fmt"
	"runtime/debug"
)

// sqliteSession is one job's view of the writer's transaction. It does nothing
// more after its first error.
type sqliteSession struct {
	conn *sqliteConn
	err  error
}

func (t *sqliteSession) run(j *job) (err error) {
	// A caller's panic must not take the one writer with it.
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic in a transaction: %v\n%s", p, debug.Stack())
		}
	}()
	for _, stmt := range j.stmts {
		t.exec(stmt)
	}
	if j.fn != nil {
		if err := j.fn(t); err != nil {
			return err
		}
	}
	return t.err
}

// query ignores the context: an interrupt would roll back the whole group.
func (t *sqliteSession) query(_ context.Context, sql string, args []any, next func() []any) error {
	if t.err == nil {
		t.err = t.conn.run(sql, args, next)
	}
	return t.err
}

func (t *sqliteSession) exec(stmt *Stmt) {
	if t.err == nil {
		t.err = t.conn.run(stmt.sql, stmt.args, nil)
		stmt.Changed = t.conn.Changes()
	}
}

func (t *sqliteSession) later(sql string, args []any, next func() []any) {
	_ = t.query(context.Background(), sql, args, next) // flush returns it
}

func (t *sqliteSession) flush() error { return t.err }

func (*sqliteSession) Part() {}

func (*sqliteSession) lockNames(string, []any) {}

func (t *sqliteSession) script(_ context.Context, sql string) error {
	if t.err == nil {
		t.err = t.conn.Exec(sql)
	}
	return t.err
}
