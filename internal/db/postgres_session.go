package db

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// pgSession is a transaction that holds statements back until it needs an
// answer, so that read, change, commit takes two round trips.
type pgSession struct {
	ctx   context.Context // the transaction's, which outlives the caller's
	conn  *pgx.Conn
	batch pgx.Batch
	held  int // bytes of content in batch
	err   error
}

// exec sends large content as it comes, since pgx builds a whole batch in memory.
func (s *pgSession) exec(stmt *Stmt) {
	queue(&s.batch, stmt)
	if s.held += blobBytes(stmt); s.held >= soloBytes {
		_ = s.flush() // the next query or the commit returns it
	}
}

func (s *pgSession) query(_ context.Context, sql string, args []any, next func() []any) error {
	s.batch.Queue(sql, pgArgs(args)...).Query(func(rows pgx.Rows) error { return scanRows(rows, next) })
	return classify(s.flush())
}

func (s *pgSession) script(_ context.Context, sql string) error {
	if s.flush() == nil {
		_, s.err = s.conn.PgConn().Exec(s.ctx, sql).ReadAll()
	}
	return classify(s.err)
}

func (s *pgSession) flush() error {
	if s.err == nil {
		s.err = s.conn.SendBatch(s.ctx, &s.batch).Close()
	}
	s.batch, s.held = pgx.Batch{}, 0
	return s.err
}

// queueGroup queues every job's first statement, then every job's second, and
// so on. That keeps each job in order and brings like inserts together.
func queueGroup(batch *pgx.Batch, group []*job) {
	for step, more := 0, true; more; step++ {
		var stmts []*Stmt
		for _, j := range group {
			if step < len(j.stmts) {
				stmts = append(stmts, j.stmts[step])
			}
		}
		more = len(stmts) > 0
		slices.SortStableFunc(stmts, func(a, b *Stmt) int { return bytes.Compare(a.contending, b.contending) })
		inserts := map[*Insert][]*Stmt{}
		for _, stmt := range stmts {
			if stmt.insert == nil {
				queue(batch, stmt)
			} else {
				inserts[stmt.insert] = append(inserts[stmt.insert], stmt)
			}
		}
		for insert, rows := range inserts {
			insert.queue(batch, rows)
		}
	}
}

func queue(batch *pgx.Batch, stmt *Stmt) {
	if stmt.insert != nil {
		stmt.insert.queue(batch, []*Stmt{stmt})
		return
	}
	batch.Queue(stmt.sql, pgArgs(stmt.args)...).Exec(func(tag pgconn.CommandTag) error {
		stmt.Changed = tag.RowsAffected()
		return nil
	})
}

func pgArgs(args []any) []any {
	args = slices.Clone(args)
	for i, arg := range args {
		if t, ok := arg.(time.Time); ok {
			args[i] = pgtype.Int8{Int64: t.UnixMicro(), Valid: !t.IsZero()}
		}
	}
	return args
}

func scanRows(rows pgx.Rows, next func() []any) error {
	defer rows.Close()
	for rows.Next() {
		dests := next()
		for i, dest := range dests {
			if t, ok := dest.(*time.Time); ok {
				dests[i] = (*pgInstant)(t)
			}
		}
		if err := rows.Scan(dests...); err != nil {
			return err
		}
	}
	return rows.Err()
}

type pgInstant time.Time

func (t *pgInstant) ScanInt64(v pgtype.Int8) error {
	*t = pgInstant(instant(v.Int64, v.Valid))
	return nil
}
