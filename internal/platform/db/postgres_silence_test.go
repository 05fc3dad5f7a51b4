package db_test

import (
	"context"
	"errors"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

// behindRelay returns a way to the database. After silence, the connections that
// are open carry nothing more and are never closed, while new ones work.
func behindRelay(t *testing.T, at dbtest.Location) (_ dbtest.Location, silence func()) {
	address, listener := must(url.Parse(at.URL)), must(net.Listen("tcp", "127.0.0.1:0"))
	life, end := context.WithCancel(context.Background())
	t.Cleanup(func() { end(); _ = listener.Close() })
	var era atomic.Int64
	carry := func(to, from net.Conn, born int64) {
		defer to.Close()
		for buffer := make([]byte, 32<<10); ; {
			n, err := from.Read(buffer)
			if era.Load() != born {
				<-life.Done()
				return
			}
			if _, failed := to.Write(buffer[:n]); err != nil || failed != nil {
				return
			}
		}
	}
	go func(server string) {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, born := must(net.Dial("tcp", server)), era.Load()
			go carry(near, far, born)
			go carry(far, near, born)
		}
	}(address.Host)
	address.Host = listener.Addr().String()
	at.URL = address.String()
	return at, func() { era.Add(1) }
}

func TestEveryKindOfCallGetsOverSilentConnections(t *testing.T) {
	at := dbtest.Postgres(t)
	other := at.Open(t)
	at, silence := behindRelay(t, at)
	db.ShortenCalls(t, time.Second)
	d, err := at.Connect(t.Context())
	for fault.Is(err, fault.Unavailable) || errors.Is(err, context.DeadlineExceeded) { // a busy machine can miss so short a deadline
		d, err = at.Connect(t.Context())
	}
	defer must(d, err).Close()
	// No call is given a deadline here, so one that lacks its own hangs the test.
	ctx, stop := context.WithCancel(t.Context())
	var listening sync.WaitGroup
	defer listening.Wait()
	defer stop()
	var heard atomic.Value
	listening.Go(func() { d.Listen(ctx, func(key string) { heard.Store(key) }) })
	calls := map[string]func() error{
		"a query": func() error { _, err := db.Value[int](ctx, d, `SELECT 1`); return err },
		"a write": func() error { return d.Write(ctx, db.Statement(`DELETE FROM replicas`)) },
		"a Tx":    func() error { _, err := d.Exec(ctx, `DELETE FROM replicas`); return err },
	}
	allWork := func(key string) {
		var all sync.WaitGroup
		for name, call := range calls {
			all.Go(func() {
				for err := call(); err != nil; err = call() {
					if !fault.Is(err, fault.Unavailable) {
						t.Errorf("%s: %v", name, err)
						return
					}
				}
			})
		}
		for heard.Load() != key {
			other.Signal(key)
			time.Sleep(20 * time.Millisecond)
		}
		all.Wait()
	}
	allWork("before")
	silence()
	allWork("after")
}

func TestOnlyAPatientQueryOutlastsTheDeadline(t *testing.T) {
	postgres, sqlite := dbtest.Postgres(t).Open(t), dbtest.SQLite(t).Migrated(t).Open(t)
	db.ShortenCalls(t, 20*time.Millisecond)
	for d, sql := range map[*db.DB]string{
		postgres: `SELECT 1 FROM pg_sleep(60)`,
		sqlite:   `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT MAX(i) FROM n`,
	} {
		if _, err := db.Value[int](t.Context(), d, sql); !fault.Is(err, fault.Unavailable) {
			t.Errorf("%s ended with %v", sql, err)
		}
	}
	if _, err := db.Value[int](db.WithPatience(t.Context(), time.Minute), postgres, `SELECT 1 FROM pg_sleep(0.1)`); err != nil {
		t.Error(err)
	}
}
