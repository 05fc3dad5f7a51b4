package db

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// A slow pipe must not run into a time limit that was set for the server's
// short transactions, and a lock that is never given up must not hang a command.
const wholeSettings = `SET LOCAL statement_timeout = 0;
	SET LOCAL idle_in_transaction_session_timeout = 0;
	SET LOCAL lock_timeout = '30s'`

type pgConn struct{ *pgx.Conn }

// WholePostgres connects to the database at url.
func WholePostgres(ctx context.Context, url string) (*Whole, error) {
	config, err := parsePostgresURL(url)
	if err != nil {
		return nil, err
	}
	// No statement is named or remembered, which suits a pooler and a schema that changes.
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return nil, err
	}
	return &Whole{pgConn{conn}, postgresDialect, released}, nil
}

func (c pgConn) close() { _ = c.Close(context.Background()) }

func (c pgConn) within(ctx context.Context, writes bool, fn func(bulkSession) error) error {
	s, begin := &pgSession{ctx: ctx, conn: c.Conn}, `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;`
	if writes {
		begin = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = on;`
	}
	err := s.script(ctx, begin+wholeSettings)
	if err == nil {
		err = fn(s)
	}
	if err == nil && s.flush() == nil {
		// An interrupt during the commit would leave its outcome unknown.
		_, s.err = c.Exec(context.WithoutCancel(ctx), `COMMIT`)
	}
	if c.PgConn().TxStatus() != 'I' {
		_, _ = c.Exec(ctx, `ROLLBACK`)
	}
	if s.err != nil {
		return s.err // as it came, for an operator to read
	}
	return err
}

func (s *pgSession) read(ctx context.Context, t Table, each func([]any) error) error {
	rows, _ := s.conn.Query(ctx, t.selectAll()) // Err repeats the error
	defer rows.Close()
	for rows.Next() {
		row, err := rows.Values()
		if err != nil {
			return err
		}
		for i, value := range row {
			if n, ok := value.(int32); ok {
				row[i] = int64(n)
			}
		}
		if err := each(row); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (s *pgSession) load(ctx context.Context, t Table, next func() ([]any, error)) error {
	_, err := s.conn.CopyFrom(ctx, pgx.Identifier{t.Name}, t.Columns, pgx.CopyFromFunc(next))
	return err
}
