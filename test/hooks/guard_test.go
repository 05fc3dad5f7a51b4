package hooks_test

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

// These addresses reach only the rig's network, which sends nothing to them.
var (
	// alwaysClosed stays closed under an entry for every address.
	alwaysClosed = []string{
		"127.0.0.1", "127.8.9.1", "::1", // loopback
		"169.254.1.1", "fe80::1", // link-local
		"169.254.169.254", "100.100.100.200", "fd00:ec2::254", // metadata
		"0.0.0.0", "::", "224.0.0.1", "ff02::1", "255.255.255.255", // no single receiver
		"::ffff:127.0.0.1", "64:ff9b::a9fe:a9fe", "2002:7f00:1::", // mapped, NAT64 and 6to4
	}
	private = []string{
		"10.0.0.1", "172.16.0.1", "192.168.1.1", "100.64.0.1", "fd12::1",
		"::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:c0a8:101::",
	}
)

// refusesAll checks each address when a hook is created, as a literal and
// behind a name, and then at an attempt, behind a name that was public before.
func (r *rig) refusesAll(port string, addrs []string) {
	r.T.Helper()
	create := func(host string) testbed.Answer {
		return r.agent.Call("create_notify_hook", J{"url": "https://" + net.JoinHostPort(host, port) + "/sb"})
	}
	for i, addr := range addrs {
		name := fmt.Sprintf("host%d.example", i)
		r.net.resolve(name, public)
		create(name).OK()
		r.net.resolve(name, addr)
		create(name).Refused("invalid_argument", "url")
		create(addr).Refused("invalid_argument", "url")
	}
	r.push()
	r.jump(catchUpLimit)
	r.agent.Call("list_notify_hooks", nil).Has(J{"hooks.#.last_error": times(len(addrs), "blocked_address")})
	equal(r.T, "blocked hints and catch-ups", r.attempts("blocked_address"), 2*len(addrs))
	equal(r.T, "dialled", fmt.Sprint(r.net.dials()), "[]")
}

func TestNoClosedAddressIsDialled(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) { r.refusesAll("443", slices.Concat(alwaysClosed, private)) }, defaults, manyHooks)
}

func TestABroadEntryOpensOnlyPrivateRanges(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.refusesAll("443", alwaysClosed)
		receiver := r.receiver()
		r.net.route("10.0.0.1:80", hostOf(receiver.URL))
		h := r.hookTo(receiver, "http://10.0.0.1/sb")
		r.push()
		h.heard("created")
	}, manyHooks, testbed.Settings{"NOTIFY_HOOK_ALLOW_CIDRS": "0.0.0.0/0, ::/0"})
}

func TestOurOwnPortIsRefusedEvenWhenListed(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		// A replica knows only its own socket, so the other must stay out of this.
		for _, other := range r.servers[1:] {
			other.Stop()
		}
		r.servers = r.servers[:1]
		r.use(r.endpoint)
		_, port, _ := net.SplitHostPort(hostOf(r.servers[0].LocalURL))
		r.refusesAll(port, []string{"127.0.0.1", "::ffff:127.0.0.1"})
	})
}

func TestARefusalOfALocalReceiverNamesBothSettings(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.agent.Call("create_notify_hook", J{"url": "http://192.168.1.20:9080/sb"}).
			Refused("invalid_argument", "SWITCHBOARD_PUSH_ALLOW_HTTP", "SWITCHBOARD_NOTIFY_HOOK_ALLOW_CIDRS")
	}, defaults)
}

func TestANameIsJudgedAgainAtEachAttempt(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		receiver := r.receiver()
		r.net.route(public+":80", hostOf(receiver.URL))
		r.net.resolve("rebind.example", "10.0.0.1", public, "169.254.169.254")
		h := r.hookTo(receiver, "http://rebind.example/sb")
		h.Status(http.StatusServiceUnavailable)
		r.endpoint.Push()
		r.awaitRetries("http_5xx", 1, 1)

		// The first attempt's connection is still open, and must not be used either.
		r.net.resolve("rebind.example", "169.254.169.254")
		r.jump(time.Second)
		h.heard("created")
		h.shows(J{"last_error": "blocked_address"})
		equal(t, "dialled", strings.Join(r.net.dials(), " "), public+":80")
	})
}

func TestANameThatStopsResolvingIsRetried(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		receiver := r.receiver()
		r.net.route(public+":80", hostOf(receiver.URL))
		r.net.resolve("flaky.example", public)
		h := r.hookTo(receiver, "http://flaky.example/sb")
		r.net.resolve("flaky.example")
		r.exhaust(1, "dns", func() { r.endpoint.Push() })
		r.net.resolve("flaky.example", public)
		h.caughtUp(1)
	})
}

func TestARedirectIsNotFollowed(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		h, allowed := r.hook(), r.receiver()
		for _, target := range []string{allowed.URL, "http://169.254.169.254/", "/elsewhere"} {
			for _, status := range []int{http.StatusFound, http.StatusTemporaryRedirect} {
				h.Handle(http.RedirectHandler(target, status).ServeHTTP)
				r.push()
				h.shows(J{"last_status": status, "last_error": "redirect"})
			}
		}
		h.heard(times(6, "created")...)
		for _, addr := range r.net.dials() {
			equal(t, "dialled", addr, hostOf(h.URL))
		}
	})
}

func TestStricterSettingsBindTheHooksThatExist(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		h := r.hook()
		for setting, class := range map[string]string{"PUSH_ALLOW_HTTP": "blocked_scheme", "NOTIFY_HOOK_ALLOW_CIDRS": "blocked_address"} {
			r.restart(testbed.Settings{setting: ""})
			r.push()
			h.shows(J{"last_error": class})
		}
		equal(t, "connections", len(r.net.dials()), 0)
	})
}
