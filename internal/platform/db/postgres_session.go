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
	ctx  context.Context // the transaction's, which outlives the caller's
	conn *pgx.Conn
	// bounds gives each round trip a deadline. It is nil for work on whole tables.
	bounds *postgres
	batch  pgx.Batch
	// parts is the statements that come after those in batch, and unsent their bytes of content.
	parts  [][]*Stmt
	unsent int
	err    error
}

// exec sends large content as it comes, since pgx builds a whole batch in memory.
func (s *pgSession) exec(stmt *Stmt) {
	if len(s.parts) == 0 {
		s.Part()
	}
	last := &s.parts[len(s.parts)-1]
	*last = append(*last, stmt)
	s.unsent += blobBytes(stmt)
	if s.unsent >= soloBytes {
		_ = s.send() // the next query or the commit returns it
	}
}

func (s *pgSession) Part() { s.parts = append(s.parts, nil) }

// queue adds a statement after all that are held back.
func (s *pgSession) queue(sql string, args ...any) *pgx.QueuedQuery {
	s.queueParts()
	return s.batch.Queue(sql, args...)
}

func (s *pgSession) queueParts() {
	queueParts(&s.batch, s.parts)
	s.parts = nil
}

func (s *pgSession) query(_ context.Context, sql string, args []any, next func() []any) error {
	s.later(sql, args, next)
	return s.flush()
}

func (s *pgSession) later(sql string, args []any, next func() []any) {
	s.queue(sql, pgArgs(args)...).Query(func(rows pgx.Rows) error { return scanRows(rows, next) })
}

// Two names with one hash only wait for each other.
func (s *pgSession) lockNames(sql string, args []any) {
	s.queue(`SELECT pg_advisory_xact_lock(key) FROM (SELECT DISTINCT hashtextextended(name, 0) AS key FROM (`+sql+`) AS names (name) ORDER BY 1) AS keys`, pgArgs(args)...)
}

func (s *pgSession) flush() error { return classify(s.send()) }

func (s *pgSession) script(_ context.Context, sql string) error {
	if s.send() == nil {
		_, s.err = s.conn.PgConn().Exec(s.ctx, sql).ReadAll()
	}
	return classify(s.err)
}

func (s *pgSession) send() error {
	if s.queueParts(); s.err == nil {
		s.err = s.roundTrip(func(ctx context.Context) error { return s.conn.SendBatch(ctx, &s.batch).Close() })
	}
	s.batch, s.unsent = pgx.Batch{}, 0
	return s.err
}

func (s *pgSession) roundTrip(fn func(context.Context) error) error {
	if s.bounds == nil {
		return fn(s.ctx)
	}
	return s.bounds.call(s.ctx, fn)
}

// queueParts queues every part's first statement, then every part's second, and
// so on. That keeps each part in order and brings like statements together.
func queueParts(batch *pgx.Batch, parts [][]*Stmt) {
	for step, more := 0, true; more; step++ {
		var stmts []*Stmt
		for _, part := range parts {
			if step < len(part) {
				stmts = append(stmts, part[step])
			}
		}
		more = len(stmts) > 0
		slices.SortStableFunc(stmts, func(a, b *Stmt) int { return bytes.Compare(a.contending, b.contending) })
		kinds := map[*Mergeable][]*Stmt{}
		for _, stmt := range stmts {
			if stmt.kind == nil {
				queue(batch, stmt)
			} else {
				kinds[stmt.kind] = append(kinds[stmt.kind], stmt)
			}
		}
		for kind, rows := range kinds {
			kind.queue(batch, rows)
		}
	}
}

func queue(batch *pgx.Batch, stmt *Stmt) {
	batch.Queue(stmt.sql, pgArgs(stmt.args)...).Exec(func(tag pgconn.CommandTag) error {
		stmt.Changed = tag.RowsAffected()
		return nil
	})
}

func pgArgs(args []any) []any {
	args = slices.Clone(args)
	for i, arg := range args {
		args[i] = pgArg(arg)
	}
	return args
}

func pgArg(arg any) any {
	if t, ok := arg.(time.Time); ok {
		return pgtype.Int8{Int64: t.UnixMicro(), Valid: !t.IsZero()}
	}
	return arg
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
