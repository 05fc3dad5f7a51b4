package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"strconv"
	"syscall"
)

// site is the fresh place where one run's server lives.
type site struct {
	addr, dir   string
	databaseURL string // empty without PostgreSQL
	cgroup      string // the folder of one that the server runs in, if any
}

// plan is what a suite wants of a server.
type plan struct {
	corpus *corpus
	// endpoints is how many there are, each with one webhook. The peer has one queue for all.
	endpoints int
	// receiver, if set, is a URL under which each endpoint's notices go to its number.
	receiver string
	// queue is each endpoint's only one. The default is inbox.
	queue string
	// rules, if set, are each webhook's.
	rules json.RawMessage
	// manyClaims raises the cap for one subject as far as it goes. It stays on, so that claims pay for it.
	manyClaims bool
	// worked has the run fail unless every delivery ends as done.
	worked bool
	// stopped, if set, is called once the server has gone and its storage is checked.
	stopped func(srv *server, acknowledged int) error
}

// server is a contender that is ready for deliveries.
type server struct {
	*process
	site
	deliveries *deliveries
	stored     *table // nil if it stores nothing
	// done is true, in SQL, of a stored row whose work is finished.
	done string

	// The peer has none of these.
	api       operatorAPI
	endpoints []vended
}

// withSite calls use with empty storage for s, and then removes it.
func (b *bench) withSite(ctx context.Context, s contender, use func(site) error) (err error) {
	syscall.Sync() // or the disk would free the last run's files during this one
	var at site
	if at.dir, err = os.MkdirTemp(b.dir, s.name); err != nil {
		return err
	}
	defer os.RemoveAll(at.dir)
	if s.postgres {
		var drop func() error
		if at.databaseURL, drop, err = b.cluster.createDatabase(ctx); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, drop()) }()
	}
	if at.addr, err = freeAddr(); err != nil {
		return err
	}
	return use(at)
}

// withServer starts s on empty storage, calls measure, stops s and removes the
// storage. measure returns how many acknowledged deliveries were work, and the run
// fails unless exactly that many are stored once the server has gone.
func (b *bench) withServer(ctx context.Context, s contender, p plan, measure func(*server) (int, error)) error {
	if s.workers > 0 && p.receiver == "" {
		receiver := newReceiver(func(int, *http.Request) {})
		defer receiver.Close()
		p.receiver = receiver.URL
	}
	if s.rules {
		p.rules = tenRules
	}
	return b.withSite(ctx, s, func(at site) (err error) {
		var srv *server
		if s.product {
			srv, err = b.startSwitchboard(ctx, at, p)
		} else {
			srv, err = b.startPeer(ctx, s, at, p)
		}
		if err != nil {
			return err
		}
		acknowledged, err := measure(srv)
		if err := srv.end(err); err != nil || srv.stored == nil {
			return err
		}
		err = srv.stored.expect(ctx, acknowledged, "TRUE")
		if err == nil && s.product {
			err = srv.stored.beside("events").expect(ctx, 0, p.corpus.wrongSubject())
		}
		if err == nil && p.worked {
			err = srv.stored.expect(ctx, acknowledged, srv.done)
		}
		if err == nil && p.stopped != nil {
			err = p.stopped(srv, acknowledged)
		}
		return err
	})
}

func (b *bench) startPeer(ctx context.Context, s contender, at site, p plan) (*server, error) {
	settings := []string{"PEER_SECRET=" + signingSecret, "PEER_DATABASE_URL=" + at.databaseURL}
	cmd := command(ctx, settings, b.peerBinary, "-addr", at.addr, "-pool", strconv.Itoa(b.peerPool),
		"-workers", strconv.Itoa(s.workers), "-fetch-cooldown", s.fetchCooldown.String(), "-receiver", p.receiver)
	running, err := startProcess(ctx, cmd, at.addr, at.dir)
	if err != nil {
		return nil, err
	}
	paths := make([]string, p.endpoints)
	for i := range paths {
		paths[i] = "/webhook/" + strconv.Itoa(i)
	}
	srv := &server{process: running, site: at, deliveries: newDeliveries(at.addr, paths, p.corpus), done: "state = 'completed'"}
	if at.databaseURL != "" {
		srv.stored = postgresTable(at.databaseURL, "river_job")
	}
	return srv, nil
}
