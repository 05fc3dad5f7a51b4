package db

import "context"

// Watch has d pass seen each statement before running it, so that
// tests can check its plan. Call it before d is shared.
func (d *DB) Watch(seen func(sql string, args []any)) { d.engine = watchedEngine{d.engine, seen} }

type watchedEngine struct {
	engine
	seen func(string, []any)
}

func (w watchedEngine) query(ctx context.Context, sql string, args []any, next func() []any) error {
	w.seen(sql, args)
	return w.engine.query(ctx, sql, args, next)
}

func (w watchedEngine) write(ctx context.Context, stmts []*Stmt) error {
	for _, stmt := range stmts {
		w.seen(stmt.sql, stmt.args)
	}
	return w.engine.write(ctx, stmts)
}

func (w watchedEngine) transact(ctx context.Context, fn func(session) error) error {
	return w.engine.transact(ctx, func(s session) error { return fn(watchedSession{s, w.seen}) })
}

type watchedSession struct {
	session
	seen func(string, []any)
}

func (w watchedSession) query(ctx context.Context, sql string, args []any, next func() []any) error {
	w.seen(sql, args)
	return w.session.query(ctx, sql, args, next)
}

func (w watchedSession) exec(stmt *Stmt) {
	w.seen(stmt.sql, stmt.args)
	w.session.exec(stmt)
}

func (w watchedSession) later(sql string, args []any, next func() []any) {
	w.seen(sql, args)
	w.session.later(sql, args, next)
}
