package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
)

// subject is one of the servers that are compared.
type subject struct {
	name     string // as -subjects spells it
	title    string
	product  bool // Switchboard, which has the targets to meet; otherwise the program in peer/
	postgres bool
	rules    bool // its webhook has the rules in rules.json
}

var (
	peer     = subject{name: "peer", title: "net/http and River", postgres: true}
	subjects = []subject{
		{name: "sqlite", title: "Switchboard on SQLite", product: true},
		{name: "postgres", title: "Switchboard on PostgreSQL", product: true, postgres: true},
		{name: "sqlite-rules", title: "SQLite, ten rules", product: true, rules: true},
		{name: "postgres-rules", title: "PostgreSQL, ten rules", product: true, postgres: true, rules: true},
		peer,
		{name: "limit", title: "Verify only (the limit)"},
	}
)

// bench holds what all runs share.
type bench struct {
	dir               string // scratch space, removed at the end
	switchboardBinary string
	peerBinary        string
	peerPool          int
	cluster           *cluster // nil if no subject needs it
	corpus            *corpus
}

// site is the fresh place where one run's server lives.
type site struct {
	addr, dir   string
	databaseURL string // empty without PostgreSQL
	rules       bool
}

// server is a subject that is ready for deliveries.
type server struct {
	*process
	ingestURL *url.URL
	stored    *table // nil if it stores nothing
}

// withSite calls use with empty storage for s, and then removes it.
func (b *bench) withSite(ctx context.Context, s subject, use func(site) error) (err error) {
	at := site{rules: s.rules}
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
// storage. measure returns how many deliveries were acknowledged, and the run
// fails unless exactly that many are stored once the server has gone.
func (b *bench) withServer(ctx context.Context, s subject, measure func(*server) (int, error)) error {
	return b.withSite(ctx, s, func(at site) error { return b.runServer(ctx, s, at, measure) })
}

func (b *bench) runServer(ctx context.Context, s subject, at site, measure func(*server) (int, error)) error {
	start := b.startPeer
	if s.product {
		start = b.startSwitchboard
	}
	srv, err := start(ctx, at)
	if err != nil {
		return err
	}
	acknowledged, err := measure(srv)
	if err != nil {
		return srv.abort(err)
	}
	if err := srv.stop(); err != nil || srv.stored == nil {
		return err
	}
	stored, err := srv.stored.count(ctx)
	if err == nil && stored != acknowledged {
		err = fmt.Errorf("%d deliveries were acknowledged, but %d are stored", acknowledged, stored)
	}
	return err
}

func (b *bench) startPeer(ctx context.Context, at site) (*server, error) {
	settings := []string{"PEER_SECRET=" + signingSecret, "PEER_DATABASE_URL=" + at.databaseURL}
	cmd := command(ctx, settings, b.peerBinary, "-addr", at.addr, "-pool", strconv.Itoa(b.peerPool))
	p, err := startProcess(ctx, cmd, at.addr, at.dir)
	if err != nil {
		return nil, err
	}
	srv := &server{process: p, ingestURL: &url.URL{Scheme: "http", Host: at.addr, Path: "/webhook"}}
	if at.databaseURL != "" {
		srv.stored = postgresTable(at.databaseURL, "river_job")
	}
	return srv, nil
}
