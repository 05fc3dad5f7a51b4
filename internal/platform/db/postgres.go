package db

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/time/rate"
)

const (
	defaultPoolSize = 16
	connectTimeout  = 5 * time.Second
	// soloBytes is the size from which a write would hold up its group for
	// longer than a commit of its own takes.
	soloBytes = 256 << 10
)

// Each statement is planned once per connection. A plan made while a table was
// small must still be good after a burst, so it has to follow an index in order.
// The cost that this puts on the few plans that cannot must not start the compiler.
const plannerSettings = `SET plan_cache_mode = force_generic_plan;
	SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off; SET jit = off`

type postgres struct {
	pool *pgxpool.Pool
	// groups is the writer's own connections, which no flood of reads can take.
	groups *pgxpool.Pool
	writer *writer
	*signals
	doubted atomic.Int64
	// replacing spaces the times that all connections are replaced.
	replacing rate.Sometimes
}

// OpenPostgres connects to the database at url and migrates it as needed.
func OpenPostgres(ctx context.Context, url string) (*DB, error) {
	config, err := parsePostgresURL(url)
	if err != nil {
		return nil, err
	}
	pooled, err := behindPooler(ctx, config.ConnConfig)
	if err != nil {
		return nil, err
	}
	if pooled {
		// The next transaction may get another server connection, which
		// would not know a named statement.
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	} else {
		config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
			ctx, cancel := context.WithTimeout(ctx, connectTimeout)
			defer cancel()
			_, err := conn.Exec(ctx, plannerSettings)
			return err
		}
	}
	dropSilent(config)
	writers := config.Copy()
	writers.MaxConns, writers.MinConns, writers.MinIdleConns = 2, 0, 0

	p := &postgres{replacing: rate.Sometimes{Interval: callTimeout}}
	if p.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return nil, err
	}
	if p.groups, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), writers); err != nil {
		p.pool.Close()
		return nil, err
	}
	p.writer = newWriter(p.commit, crowd)
	p.signals = startSignals(p.pool, pooled)
	return migrated(ctx, &DB{engine: p, crowd: crowd}, postgresDialect)
}

func parsePostgresURL(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's message may quote the password.
		return nil, errors.New("not a valid PostgreSQL URL; write it as postgres://USER:PASSWORD@HOST/DATABASE")
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultPoolSize
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	return config, nil
}

// behindPooler reports whether something like PgBouncer stands in between: it
// hands out a process id of its own making.
func behindPooler(ctx context.Context, config *pgx.ConnConfig) (bool, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return false, err
	}
	ctx, cancel := bounded(ctx)
	defer cancel()
	defer func() { _ = conn.Close(ctx) }()
	var pid int64
	err = conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeSimpleProtocol).Scan(&pid)
	return pid != int64(conn.PgConn().PID()), err
}

func (p *postgres) query(ctx context.Context, sql string, args []any, next func() []any) error {
	return classify(p.call(ctx, func(ctx context.Context) error {
		rows, err := p.pool.Query(ctx, sql, pgArgs(args)...)
		if err != nil {
			return err
		}
		return scanRows(rows, next)
	}))
}

func (p *postgres) write(ctx context.Context, stmts []*Stmt) error {
	if blobBytes(stmts...) < soloBytes {
		return p.writer.submit(&job{ctx: ctx, stmts: stmts})
	}
	return p.transact(ctx, func(s session) error {
		for _, stmt := range stmts {
			s.exec(stmt)
		}
		return nil
	})
}

func blobBytes(stmts ...*Stmt) (n int) {
	for _, stmt := range stmts {
		for _, arg := range stmt.args {
			if blob, ok := arg.([]byte); ok {
				n += len(blob)
			}
		}
	}
	return n
}

// commit sends the group as one pipeline, which is one transaction and one
// round trip. If the server refuses it, each job is tried alone.
func (p *postgres) commit(ctx context.Context, group []*job) error {
	var batch pgx.Batch
	parts := make([][]*Stmt, len(group))
	for i, j := range group {
		parts[i] = j.stmts
	}
	queueParts(&batch, parts)
	err := p.call(ctx, func(ctx context.Context) error { return p.groups.SendBatch(ctx, &batch).Close() })
	if refused(err) && len(group) > 1 {
		for i, j := range group {
			j.err = p.commit(ctx, group[i:i+1])
		}
		return nil
	}
	return p.committed(err)
}

// committed classifies the result of a commit, and counts it if it is unknown.
func (p *postgres) committed(err error) error {
	if err != nil && !refused(err) {
		p.doubted.Add(1)
	}
	return classify(err)
}

func (p *postgres) transact(ctx context.Context, fn func(session) error) error {
	var conn *pgxpool.Conn
	err := p.call(ctx, func(ctx context.Context) (err error) {
		conn, err = p.pool.Acquire(ctx)
		return err
	})
	if err != nil {
		return unavailable(err)
	}
	defer conn.Release() // closes a connection that is still in a transaction
	s := &pgSession{ctx: ctx, conn: conn.Conn()}
	if ctx.Value(migrating{}) == nil {
		var cancel func()
		s.ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), WriteTimeout)
		defer cancel()
		s.bounds = p
	}
	// Row locks are the only isolation that the queries ask for, whatever
	// the server's default is.
	s.batch.Queue(`BEGIN ISOLATION LEVEL READ COMMITTED`)
	// A replica that freezes or loses its host would keep its locks for hours.
	s.batch.Queue(`SET LOCAL idle_in_transaction_session_timeout = '10s'`)
	err = fn(s)
	if err == nil {
		s.queue(`COMMIT`)
		err = p.committed(s.send())
	}
	if conn.Conn().PgConn().TxStatus() != 'I' {
		_ = s.roundTrip(func(ctx context.Context) error {
			_, err := conn.Exec(ctx, `ROLLBACK`)
			return err
		})
	}
	return err
}

func (p *postgres) Doubts() int64 { return p.doubted.Load() }

func (p *postgres) Close() {
	p.writer.stop()
	p.stopSignals()
	p.groups.Close()
	p.pool.Close()
}

// refused reports whether the server rolled the work back and is still there.
func refused(err error) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && e.SeverityUnlocalized == "ERROR"
}

// classify tells a fault in our query from one that may pass.
func classify(err error) error {
	if err == nil {
		return nil
	}
	if _, ours := errors.AsType[pgx.ScanArgError](err); ours {
		return err
	}
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && refused(err) {
		// Connection, read-only, deadlock, resources, operator and system.
		if !slices.Contains([]string{"08", "25", "40", "53", "57", "58"}, e.Code[:2]) {
			return fmt.Errorf("postgres: %w", err)
		}
	}
	return unavailable(err)
}
