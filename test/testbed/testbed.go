// Package testbed runs whole servers for tests, on a clock that the test moves,
// and talks to them as users do: over HTTP, and through the official MCP client.
package testbed

import (
	"bytes"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/app/server"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/plans"
)

// Patience bounds every wait in real time. It is long, since it says nothing
// about speed: it only turns a hang into a failure.
const Patience = 60 * time.Second

// MetricsToken opens /metrics on every server of a Bed.
const MetricsToken = "testbed-metrics-token"

// Monday is when the clock of a Bed starts: in the week at whose end Europe puts
// its clocks forward. It is long past, so code that reads the real time by
// mistake fails in the same way on every day.
var Monday = time.Date(2021, time.March, 22, 8, 0, 0, 0, time.UTC)

// Settings are by name without the prefix, such as "NOTIFY_HOOK_MAX".
type Settings map[string]string

// Bed is one database and the servers on it.
type Bed struct {
	T  *testing.T
	At dbtest.Location
	// Clock starts at Monday, and moves only when the test moves it.
	Clock *clockwork.FakeClock
	// Network and Skew are for the servers that start after they are set. Skew is
	// how far their machines' clocks are ahead of Clock, which is PostgreSQL's.
	Network egress.Config
	Skew    time.Duration
	// DB is a connection of the test's own, to seed and inspect rows.
	DB *db.DB

	key     string
	logs    lockedBuffer
	servers []*Server
}

// Each runs test on each kind of database.
func Each(t *testing.T, test func(*testing.T, *Bed)) {
	t.Helper()
	plans.Join(t)
	dbtest.EachMigrated(t, func(t *testing.T, at dbtest.Location) { test(t, New(t, at)) })
}

// OnSQLite is for a parallel test of what no database can change.
func OnSQLite(t *testing.T) *Bed {
	t.Helper()
	t.Parallel()
	return New(t, dbtest.SQLite(t))
}

// New returns a Bed with no server yet.
func New(t *testing.T, at dbtest.Location) *Bed {
	t.Helper()
	plans.Join(t)
	return &Bed{T: t, At: at, Clock: clockwork.NewFakeClockAt(Monday), DB: at.Migrated(t).Open(t), key: secret.NewKey()}
}

// StartAtRealTime sets the clock to the present, for the servers that start
// afterwards. It is only for a test in which a program or a library that cannot
// be given the time checks a timestamp, and each caller says which.
func (b *Bed) StartAtRealTime() { b.Clock = clockwork.NewFakeClockAt(time.Now()) }

// Server is a running server of a Bed.
type Server struct {
	*server.Server
	bed     *Bed
	metrics *registry
	stop    func()
}

// Start starts a server on a free port, whose hooks may call 127.0.0.1 over
// plain HTTP. A second call adds a replica. An empty setting is the default.
func (b *Bed) Start(settings ...Settings) *Server {
	b.T.Helper()
	values := Settings{
		"ADDR": "127.0.0.1:0", "DATA_DIR": b.At.Dir, "DATABASE_URL": b.At.URL, "SECRET_ENCRYPTION_KEY": b.key,
		"PUSH_ALLOW_HTTP": "true", "NOTIFY_HOOK_ALLOW_CIDRS": "127.0.0.1/32", "METRICS_TOKEN": MetricsToken,
	}
	for _, more := range settings {
		maps.Copy(values, more)
	}
	c, err := config.Load(func(s config.Setting) string { return values[s.Name] })
	if err != nil {
		b.T.Fatal(err)
	}
	log := slog.New(slog.NewTextHandler(&b.logs, &slog.HandlerOptions{Level: slog.LevelDebug}))
	metrics := &registry{Registry: prometheus.NewRegistry()}
	started, err := server.Start(b.T.Context(), c, server.Options{
		Log: log, Clock: Skewed{b.Clock, b.Skew}, DatabaseClock: b.Clock, Network: b.Network, Stepped: true, Watch: plans.Watcher(b.At), Metrics: metrics,
	})
	if err != nil {
		b.T.Fatal(err)
	}
	s := &Server{Server: started, bed: b, metrics: metrics}
	s.stop = sync.OnceFunc(func() {
		b.servers = slices.DeleteFunc(b.servers, func(other *Server) bool { return other == s })
		Client.CloseIdleConnections() // a connection that was never used would hold up the shutdown
		if err := s.Close(); err != nil {
			b.T.Error(err)
		}
		if b.T.Failed() {
			b.T.Logf("server log:\n%s", b.Logs())
		}
	})
	b.T.Cleanup(s.stop)
	b.servers = append(b.servers, s)
	return s
}

// Stop shuts the server down cleanly.
func (s *Server) Stop() { s.stop() }

// Advance moves the clock in one jump, then runs each server's background
// work that is due. Deliveries to hooks that this starts go on afterwards.
func (b *Bed) Advance(d time.Duration) {
	b.T.Helper()
	b.Clock.Advance(d)
	for _, s := range b.servers {
		if err := s.Step(b.T.Context()); err != nil {
			b.T.Fatal(err)
		}
	}
}

// Pass is Advance a second at a time.
func (b *Bed) Pass(d time.Duration) {
	b.T.Helper()
	for ; d > 0; d -= time.Second {
		b.Advance(min(d, time.Second))
	}
}

// Logs is all that the servers have logged.
func (b *Bed) Logs() string { return b.logs.String() }

// Count runs a query for one number.
func (b *Bed) Count(sql string, args ...any) int {
	b.T.Helper()
	n, err := db.Value[int](b.T.Context(), b.DB, sql, args...)
	if err != nil {
		b.T.Fatal(err)
	}
	return n
}

// Seed writes one row as no operation would.
func (b *Bed) Seed(sql string, args ...any) {
	b.T.Helper()
	if n, err := b.DB.Exec(b.T.Context(), sql, args...); n != 1 || err != nil {
		b.T.Fatalf("seeded %d rows: %v", n, err)
	}
}

// Eventually waits for something that the server does on its own goroutines.
func Eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for tick := time.Tick(2 * time.Millisecond); !happened(); <-tick {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}

type lockedBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}
