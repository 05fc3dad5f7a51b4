package sinks_test

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/test/testbed"
)

func TestAConnectionsLife(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		gotify := newGotify(t)
		r.add("phone", "gotify", gotify.URL, "lapsed", nil)
		r.add("tablet", "gotify", gotify.URL, "second", nil)
		r.connect("Phone", "gotify", gotify.URL, "first").Refused("conflict", "phone")
		before := r.Do("GET /connections", nil).Has(J{"connections.#.account_key": []string{gotify.URL, gotify.URL}, "connections.#.secret": []string{}})
		r.say("look", "high")
		r.latest("phone").Has(J{"state": "undeliverable", "last_error": "http_401"})
		r.latest("tablet").Has(J{"state": "sent"})

		r.bed.Advance(time.Second)
		r.Do("POST /connections/phone/rotate", J{"secret": "first"}).Has(J{
			"id": before.Str("connections.0.id"), "created_at": before.Str("connections.0.created_at"), "secret": nil, "has_secret": true,
			"rotated_at": r.bed.Clock.Now().UTC().Truncate(time.Microsecond),
		})
		r.test("tablet").Has(J{"ok": true})
		r.settle()
		r.latest("phone").Has(J{"state": "sent"})

		r.Do("DELETE /connections/phone", nil).Refused("conflict", "sink phone")
		r.Do("PATCH /sinks/phone", J{"enabled": false}).OK()
		r.Do("DELETE /connections/phone", nil).Refused("conflict", "sink phone")
		r.Do("PATCH /sinks/phone", J{"connection": "tablet"}).OK()
		r.Do("DELETE /connections/phone", nil).OK()
		r.Do("DELETE /connections/phone", nil).Refused("not_found")
		r.Do("DELETE /sinks/tablet", nil).OK()
		r.Do("GET /connections", nil).Has(J{"connections.#.name": []string{"tablet"}})
	})
}

func TestNamesAreEachOwnersOwn(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		mine, theirs, other := newGotify(t), newGotify(t), r
		other.Owner = r.server.Owner()
		other.add("phone", "gotify", theirs.URL, "second", nil)
		r.Do("POST /sinks", J{"name": "phone", "connection": "phone"}).Refused("not_found", "connection")
		r.test("phone").Refused("not_found")
		r.add("phone", "gotify", mine.URL, "first", nil)
		r.say("look", "high")
		mine.got(1)
		theirs.got(0)
	})
}

func TestAConfigKeyStaysWithItsConnection(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		home, away := newApprise(t), newApprise(t)
		r.add("chat", "apprise", home.URL, "", J{"config_key": "ops"})
		r.connect("bare", "apprise", away.URL, "").OK()
		r.connect("urls", "apprise", away.URL, "pover://user@token").OK()

		r.agent.Call("set_sink", J{"name": "chat", "connection": "bare"}).Refused("invalid_argument", "config_key")
		r.agent.Call("set_sink", J{"name": "chat", "connection": "chat"}).Has(J{"has_config_key": true})
		r.test("chat").Has(J{"ok": true})
		r.agent.Call("set_sink", J{"name": "chat", "connection": "urls"}).Has(J{"has_config_key": nil})
		r.test("chat").Has(J{"ok": true})
		if got := away.nth(1); got.line != "POST /notify" || strings.Contains(got.body.Raw, "ops") {
			t.Errorf("the other server got %s %s", got.line, got.body)
		}
		r.agent.Call("set_sink", J{"name": "chat", "connection": "chat"}).Refused("invalid_argument", "config_key")
	})
}

// network resolves every name to one address, and connects to nothing.
type network struct {
	addr  atomic.Value
	dials atomic.Int32
}

func (n *network) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr(n.addr.Load().(string))}, nil
}

func (n *network) dial(context.Context, string, string) (net.Conn, error) {
	n.dials.Add(1)
	return nil, errors.New("connection refused")
}

func TestTheGuardHoldsAtCreateAndAtSend(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		n := &network{}
		bed.Network = egress.Config{Resolver: n, Dial: n.dial}
		r := newRig(bed, testbed.Settings{"PUSH_ALLOW_HTTP": "", "NOTIFY_HOOK_ALLOW_CIDRS": "192.0.2.1"})
		const allowed, url = "192.0.2.1", "https://push.example"
		for kind, c := range map[string]struct {
			secret  string
			options J
		}{"gotify": {"first", nil}, "apprise": {"", J{"config_key": "ops"}}, "ntfy": {"", J{"topic": "open"}}} {
			for _, closed := range []string{"127.0.0.1", "192.0.2.2", "::ffff:192.0.2.2", "64:ff9b::7f00:1"} {
				n.addr.Store(closed)
				r.connect(kind, kind, url, c.secret).Refused("invalid_argument", "account_key", "SWITCHBOARD_NOTIFY_HOOK_ALLOW_CIDRS")
			}
			n.addr.Store(allowed)
			r.connect(kind, kind, "http://push.example", c.secret).Refused("invalid_argument", "SWITCHBOARD_PUSH_ALLOW_HTTP")
			r.add(kind, kind, url, c.secret, c.options)
		}

		n.addr.Store("127.0.0.1")
		r.say("look", "high")
		for _, kind := range []string{"gotify", "apprise", "ntfy"} {
			r.latest(kind).Has(J{"state": "undeliverable", "last_error": "blocked_address"})
			r.test(kind).Has(J{"ok": false, "error": "blocked_address"})
			r.probe(kind).Has(J{"ok": false, "error": "blocked_address"})
		}
		if n.dials.Load() != 0 {
			t.Error("a closed address was dialled")
		}
		n.addr.Store(allowed)
		if r.test("gotify").Has(J{"error": "connection"}); n.dials.Load() != 1 {
			t.Errorf("the allowed address was dialled %d times", n.dials.Load())
		}
	})
}
