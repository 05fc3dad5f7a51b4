package db

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// signalGap follows each send. NOTIFY takes a lock on the whole cluster,
	// so it stays out of the commits and a busy replica merges its signals.
	signalGap   = 10 * time.Millisecond
	relistenGap = time.Second
)

// signals carries keys between replicas over LISTEN and NOTIFY.
type signals struct {
	pool *pgxpool.Pool
	// pooled is set behind a pooler, where LISTEN does not work.
	pooled bool
	// origin starts each payload, so that a replica can skip its own.
	origin string

	mu          sync.Mutex
	keys        map[string]struct{}
	waiting     chan struct{}
	stopSignals context.CancelFunc
}

func startSignals(pool *pgxpool.Pool, pooled bool) *signals {
	ctx, stop := context.WithCancel(context.Background())
	s := &signals{
		pool: pool, pooled: pooled, origin: rand.Text() + " ",
		keys: map[string]struct{}{}, waiting: make(chan struct{}, 1), stopSignals: stop,
	}
	go func() {
		for {
			select {
			case <-s.waiting:
				s.flush(ctx)
				time.Sleep(signalGap)
			case <-ctx.Done():
				return
			}
		}
	}()
	return s
}

func (s *signals) Signal(key string) {
	s.mu.Lock()
	s.keys[key] = struct{}{}
	s.mu.Unlock()
	select {
	case s.waiting <- struct{}{}:
	default:
	}
}

func (s *signals) flush(ctx context.Context) {
	s.mu.Lock()
	keys := slices.Collect(maps.Keys(s.keys))
	clear(s.keys)
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	// Listeners poll too, so a failure here costs only time.
	_, _ = s.pool.Exec(ctx, `SELECT pg_notify('switchboard', $1 || k) FROM unnest($2::text[]) k`, s.origin, keys)
}

func (s *signals) Listen(ctx context.Context, receive func(string)) {
	for !s.pooled && ctx.Err() == nil {
		s.listenOnce(ctx, receive)
		select {
		case <-time.After(relistenGap):
		case <-ctx.Done():
		}
	}
	<-ctx.Done()
}

func (s *signals) listenOnce(ctx context.Context, receive func(string)) {
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return
	}
	defer func() { _ = conn.Close(ctx) }()
	// Asking again changes nothing, and shows whether the connection has gone silent.
	for subscribe(ctx, conn) == nil {
		if !pgconn.Timeout(s.receiveFor(ctx, conn, callTimeout/2, receive)) {
			return
		}
	}
}

func subscribe(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := bounded(ctx)
	defer cancel()
	_, err := conn.Exec(ctx, `LISTEN switchboard`)
	return err
}

func (s *signals) receiveFor(ctx context.Context, conn *pgx.Conn, d time.Duration, receive func(string)) error {
	ctx, cancel := context.WithTimeout(ctx, d)
	defer cancel()
	for {
		n, err := conn.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		if origin, key, _ := strings.Cut(n.Payload, " "); origin+" " != s.origin {
			receive(key)
		}
	}
}
