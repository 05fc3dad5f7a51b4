package db

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// A connection goes silent when its backend freezes, or a firewall or a proxy
// forgets it. Nothing fails then, and new connections may work.

// dropSilent has a pool give up on a connection that it finds silent. The pool
// pings one that has been idle before it hands that out.
func dropSilent(config *pgxpool.Config) {
	if config.PingTimeout == 0 {
		config.PingTimeout = callTimeout / 5
	}
	// A connection keeps its place in the pool until the server has seen it off, for 15 s at most.
	grace := callTimeout / 15
	config.BeforeClose = func(conn *pgx.Conn) {
		socket := conn.PgConn().Conn()
		time.AfterFunc(grace, func() { _ = socket.Close() })
	}
}

// call gives fn a deadline. If that passes, the other connections are likely
// silent too, so all are replaced. One that is in use may finish first.
func (p *postgres) call(ctx context.Context, fn func(context.Context) error) error {
	ctx, cancel := bounded(ctx)
	defer cancel()
	err := fn(ctx)
	if !unanswered(ctx, err) {
		return err
	}
	p.replacing.Do(func() {
		p.pool.Reset()
		if p.groups != nil { // a Reader has none
			p.groups.Reset()
		}
	})
	return errNoAnswer
}
