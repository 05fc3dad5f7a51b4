// Package server wires the parts together, serves them and runs their loops.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/switchboard/switchboard/internal/account/session"
	"github.com/switchboard/switchboard/internal/account/sso"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/app/doctor/probe"
	"github.com/switchboard/switchboard/internal/app/instance"
	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/internal/platform/batch"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/door"
	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/replica"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/transport/web"
	"github.com/switchboard/switchboard/internal/work/hook"
	"github.com/switchboard/switchboard/internal/work/listener"
	"github.com/switchboard/switchboard/internal/work/silence"
)

const (
	// requestGrace is how long a shutdown lets requests finish, and
	// shutdownLimit how long it takes in all. Both fit in the ten seconds that
	// container runtimes allow by default.
	requestGrace  = 5 * time.Second
	shutdownLimit = 9 * time.Second
)

// Options is the server's surroundings. Only Log is required.
type Options struct {
	Log   *slog.Logger
	Clock clockwork.Clock
	// DatabaseClock replaces PostgreSQL's, which a replica goes by.
	DatabaseClock clockwork.Clock
	// Network replaces the resolver, the dialer and the root certificates of
	// calls to owners' URLs. Its bounds come from the settings.
	Network egress.Config
	// Stepped leaves the loops to Step, for a clock that is moved by hand.
	Stepped bool
	// Watch is called with each statement that the server runs.
	Watch func(sql string, args []any)
	// Metrics replaces the registry that /metrics serves.
	Metrics Registry
}

// Server is a running Switchboard.
type Server struct {
	// BaseURL is where others reach it, and LocalURL where this machine does.
	BaseURL, LocalURL string

	config     config.Config
	opts       Options
	db         *db.DB
	box        *secret.Box
	vacate     func()
	lost       atomic.Bool // what watchDatabase last found, of the times that it could tell
	client     *egress.Client
	parts      op.Parts
	dispatcher *hook.Dispatcher
	sender     *outbox.Sender
	silence    *silence.Watch
	listeners  *listener.Listeners
	sso        *sso.Provider
	board      *web.Board
	door       *door.Door
	probes     *probe.Responder
	http       *http.Server
	secure     *tls.Config // nil without a certificate
	failed     chan error

	checkups  batch.Lines[struct{}, *[]finding]
	uptime    *replica.Uptime
	shared    *replica.Clock // nil on SQLite
	skewed    bool           // only followClock uses it
	loops     []*loop
	stopLoops context.CancelFunc
	running   sync.WaitGroup
}

// Start returns once the server takes requests. ctx bounds only the start.
func Start(ctx context.Context, c config.Config, opts Options) (_ *Server, err error) {
	if opts.Clock == nil {
		opts.Clock = clockwork.NewRealClock()
	}
	s := &Server{config: c, opts: opts, failed: make(chan error, 2)} // from the listener and from watchKey
	listener, err := s.listen(ctx)
	if err != nil {
		return nil, err
	}
	undoOnError := func(undo func()) {
		if err != nil {
			undo()
		}
	}
	defer undoOnError(func() { _ = listener.Close() })
	if s.vacate, err = instance.Occupy(c); err != nil {
		return nil, err
	}
	defer undoOnError(s.vacate)
	if s.db, err = instance.Open(ctx, c, opts.Clock); err != nil {
		return nil, err
	}
	defer undoOnError(func() { s.db.Close() })
	if opts.Watch != nil {
		s.db.Watch(opts.Watch)
	}
	if err := s.start(ctx, listener); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, listener net.Listener) (err error) {
	if s.box, err = instance.Unlock(ctx, s.db, s.config); err != nil {
		return err
	}
	network := s.opts.Network
	network.AllowCIDRs, network.AllowHTTP, network.Self = s.config.AllowCIDRs, s.config.AllowHTTP, addrOf(listener)
	s.client = egress.New(network)

	metrics := describeProcess(cmp.Or[Registry](s.opts.Metrics, prometheus.NewRegistry()))
	machine := s.opts.Clock
	if err := s.shareClock(ctx, metrics); err != nil {
		return err
	}
	s.assemble(metrics)
	if err := s.parts.Room.Open(ctx); err != nil {
		return err
	}
	handler, err := s.routes(metrics)
	if err != nil {
		return err
	}
	if s.config.DatabaseURL == "" {
		if err := instance.Announce(s.config.DataDir, s.LocalURL); err != nil {
			return err
		}
	}
	self, err := replica.Join(ctx, s.db, s.opts.Clock.Now())
	if err != nil {
		return err
	}
	s.uptime = &replica.Uptime{DB: s.db, Clock: s.opts.Clock, DiskFull: s.parts.Room.DiskIsLow}
	if err := s.uptime.Mark(ctx); err != nil {
		return err
	}
	s.dispatcher = s.parts.Hooks.Dispatch(ctx, self)
	s.probes = &probe.Responder{
		Box: s.box, Clock: machine, Intake: s.parts.Intake, Pulse: self.Pulse, BaseURL: s.BaseURL, Settings: s.config.Reach(),
	}
	s.sender = s.parts.Outbox.StartSender(ctx)
	s.startLoops(context.WithoutCancel(ctx), metrics)
	metrics.MustRegister(healthGauge{s})
	s.http = &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       2 * time.Minute,
		WriteTimeout:      4 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(s.opts.Log.Handler(), slog.LevelWarn),
	}
	guarded := s.door.Guard(s.http, listener, s.secure)
	go func() { s.failed <- s.http.Serve(guarded) }()
	return nil
}

// SignInLink returns a one-time link to the board for the holder of an API key.
func (s *Server) SignInLink(ctx context.Context, apiKey string) (session.Link, error) {
	proof, err := s.parts.Owners.Authenticate(ctx, apiKey)
	if err != nil {
		return session.Link{}, err
	}
	return s.parts.Sessions.NewLink(ctx, proof)
}

// Wait serves until ctx ends, the listener fails or the key is replaced, and then closes the server.
func (s *Server) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return s.Close()
	case err := <-s.failed:
		return errors.Join(err, s.Close())
	}
}

// Close stops taking requests, lets those under way finish, and stores which
// hooks need a catch-up. It gives up after nine seconds, which loses nothing that was
// acknowledged: the next start treats it as a crash.
func (s *Server) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownLimit)
	defer cancel()
	closed := make(chan error, 1)
	go func() { closed <- s.close(ctx) }()
	select {
	case err := <-closed:
		return err
	case <-ctx.Done():
		return fmt.Errorf("the shutdown did not finish within %v", shutdownLimit)
	}
}

func (s *Server) close(ctx context.Context) error {
	s.parts.Queue.StopWaiting()
	s.parts.Doorbells.Close()
	s.board.Close()
	requests, cancel := context.WithTimeout(ctx, requestGrace)
	defer cancel()
	clean := s.http.Shutdown(requests) == nil
	_ = s.http.Close()
	s.stopLoops()
	s.running.Wait()
	s.running.Go(s.parts.Digests.Close)
	s.running.Go(s.sender.Close)
	err := s.dispatcher.Close(ctx, clean)
	_ = s.parts.Webhooks.StoreRefusals(ctx) // a second's counts are not worth a failed shutdown
	_ = s.parts.Webhooks.StoreHeard(ctx)    // nor are these, which stored events stand in for
	_ = s.listeners.Close(ctx)              // nor are these, which lapse by themselves
	_ = s.parts.Room.Settle(ctx)            // nor are these, which the next start counts again
	s.running.Wait()
	s.client.Close()
	s.db.Close()
	s.vacate()
	return err
}
