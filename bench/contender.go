package main

import (
	"slices"
	"time"
)

// contender is one of the servers that are compared.
type contender struct {
	name     string // as -contenders spells it
	title    string
	product  bool // Switchboard, which has the targets to meet; otherwise the program in peer/
	postgres bool
	rules    bool // its webhook has the rules in rules.json
	// River's settings. A peer with no workers only inserts.
	workers       int
	fetchCooldown time.Duration
}

var (
	onSQLite      = contender{name: "sqlite", title: "Switchboard on SQLite", product: true}
	onPostgres    = contender{name: "postgres", title: "Switchboard on PostgreSQL", product: true, postgres: true}
	insertingPeer = contender{name: "peer", title: "River, no workers", postgres: true}
	defaultPeer   = contender{name: "peer-default", title: "River, defaults", postgres: true, workers: 100}
	tunedPeer     = contender{name: "peer-tuned", title: "River, tuned", postgres: true, workers: 1000, fetchCooldown: time.Millisecond}

	contenders = []contender{
		onSQLite, onPostgres, onSQLite.withRules(), onPostgres.withRules(), insertingPeer, defaultPeer, tunedPeer,
		{name: "limit", title: "Verify only (the limit)"},
	}
)

func (s contender) withRules() contender {
	s.name, s.title, s.rules = s.name+"-rules", s.database()+", ten rules", true
	return s
}

func (s contender) isPeer() bool { return !s.product && s.postgres }

func (s contender) database() string {
	if s.postgres {
		return "PostgreSQL"
	}
	return "SQLite"
}

// choose returns those of a suite's contenders that -contenders names.
func (o options) choose(from ...contender) []contender {
	return slices.DeleteFunc(from, func(s contender) bool { return !slices.Contains(o.contenders, s) })
}

func (o options) products() []contender { return o.choose(onSQLite, onPostgres) }
