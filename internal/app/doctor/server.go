package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"sort"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/app/instance"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/disk"
	"github.com/switchboard/switchboard/internal/platform/upload"
)

const largeBodyFactor = 6

var (
	server    = section{name: "server"}
	baseURL   = section{name: "base URL"}
	largeBody = section{name: "large body"}
)

// server asks on this machine first, which tells a server that is down from a
// proxy that is, and then by the way that senders take.
func (e *exam) server(ctx context.Context) []Finding {
	base, local := e.Config.URLs(listenAddr(e.Config).Port())
	if e.Config.DatabaseURL == "" {
		// The server may have been given its address by a flag.
		if announced, _ := instance.Local(e.Config.DataDir); announced != "" {
			local = announced
		}
	}
	health, err := e.fetch(ctx, http.MethodGet, local+"/healthz", http.Header{}, nil, e.Timeout)
	if err == nil && health.StatusCode == http.StatusServiceUnavailable && gjson.Get(health.body, "field").Str == db.LostField {
		return append(server.fault(local+" takes nothing: "+db.ErrLost.Error(), "Its log names what is gone. "+instance.WayBack(e.Config)),
			baseURL.skipped("it needs a server that has its database")...)
	}
	if e.box == nil {
		return slices.Concat(unproven(local, health, err), e.health(health), baseURL.skipped("it needs the database and the key"))
	}
	near := e.ask(ctx, local, 0, e.Timeout)
	if e.Config.BaseURL == "" {
		base = local
		if near.failure == nil {
			base = near.BaseURL
		}
	}
	far := near
	if base != local {
		far = e.ask(ctx, base, 0, e.Timeout)
	}

	var found []Finding
	switch {
	case near.failure == nil:
		found = append(server.ok("answers at %s", local), e.drift(near)...)
	case far.failure == nil: // another replica, or this is not the server's machine
		found = append(server.warning(near.failure.detail, "One answers at the base URL. If this machine should run one too, start it."), e.drift(far)...)
	case near.failure.silent:
		found = server.fault(near.failure.detail, startAdvice)
	default:
		found = server.fault(near.failure.detail, near.failure.advice)
	}
	if near.failure != nil && far.failure == nil {
		health, _ = e.fetch(ctx, http.MethodGet, base+"/healthz", http.Header{}, nil, e.Timeout) // with no answer there is nothing to show
	}
	found = append(found, e.health(health)...)
	switch {
	case far.failure == nil:
		return slices.Concat(found, baseURL.ok("%s reaches this instance", base), e.way(far), e.largeBody(ctx, base))
	case base != local:
		found = append(found, baseURL.fault(far.failure.detail, far.failure.advice)...)
	}
	return append(found, largeBody.skipped("it needs a base URL that works")...)
}

const startAdvice = "Start it, with 'switchboard serve' or 'systemctl start switchboard'. If it stops again, its log says why."

// drift compares the running server's settings with those that were checked.
func (e *exam) drift(r reply) []Finding {
	ours := e.Config.Reach()
	maps.DeleteFunc(ours, func(name, value string) bool { return r.Settings[name] == value })
	if len(ours) == 0 {
		return nil
	}
	return server.warning("it runs with another "+strings.Join(slices.Sorted(maps.Keys(ours)), ", ")+" than was checked here",
		"Restart it if you have changed its settings. Otherwise give the doctor the same flags and variables.")
}

// way checks what stands between a sender and the server.
func (e *exam) way(r reply) (found []Finding) {
	if r.tls != nil {
		found = baseURL.expiry(r.tls.PeerCertificates[0])
	}
	peer, _ := netip.ParseAddrPort(r.Peer)
	proxy := peer.Addr().Unmap()
	trusted := slices.ContainsFunc(e.Config.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(proxy) })
	if r.Forwarded && r.Client == proxy.String() && !trusted {
		found = append(found, baseURL.warning("every sender appears as the proxy, "+proxy.String(), "Add that address to SWITCHBOARD_TRUSTED_PROXIES.")...)
	}
	return found
}

// usualLimits is the sizes that proxies are set to. Searching these takes four
// uploads, where the exact byte would take 25.
var usualLimits = []int{16 << 10, 64 << 10, 100 << 10, 128 << 10, 256 << 10, 512 << 10, 1 << 20, 2 << 20, 4 << 20, 5 << 20, 8 << 20, 10 << 20, 16 << 20, 20 << 20, 24 << 20}

const limitAdvice = "Larger deliveries are lost, and Switchboard never sees them. Let the proxy take 25 MiB; in nginx: client_max_body_size 25m;"

func (e *exam) largeBody(ctx context.Context, base string) []Finding {
	patience := largeBodyFactor * e.Timeout
	whole := e.ask(ctx, base, upload.Max, patience)
	switch {
	case whole.failure == nil:
		return largeBody.ok("%s gets through", disk.Bytes(upload.Max))
	case whole.Refusal != nil:
		return largeBody.fault(whole.failure.detail, "Give the server a temporary folder (TMPDIR) that it can write to, with room. Its log has the cause.")
	case errors.Is(whole.failure.cause, context.DeadlineExceeded):
		return largeBody.warning(fmt.Sprintf("%s did not get through within %v", disk.Bytes(upload.Max), patience),
			"The line is slow, or a proxy stalls. Try again with a longer --timeout.")
	}
	sizes := append(slices.Clip(usualLimits), upload.Max)
	first := sort.Search(len(usualLimits), func(i int) bool { return e.ask(ctx, base, sizes[i], patience).failure != nil })
	passes := "not even " + disk.Bytes(sizes[0]).String() + " gets through"
	if first > 0 {
		passes = disk.Bytes(sizes[first-1]).String() + " gets through, and " + disk.Bytes(sizes[first]).String() + " does not"
	}
	return largeBody.fault(passes+": "+whole.failure.detail, limitAdvice)
}
