package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

// fakeNet answers every lookup from a list and records every dial. It never
// contacts the address that it is given.
type fakeNet struct {
	// connect, if set, supplies the connections. Otherwise every dial fails.
	connect func(ctx context.Context, addr string) (net.Conn, error)

	mu      sync.Mutex
	answer  []netip.Addr
	lookups int
	dialed  []string
}

func (n *fakeNet) resolveTo(addrs ...string) *fakeNet {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.answer = nil
	for _, addr := range addrs {
		n.answer = append(n.answer, netip.MustParseAddr(addr))
	}
	return n
}

func (n *fakeNet) LookupNetIP(ctx context.Context, _, host string) ([]netip.Addr, error) {
	if host == "stalls.test" {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.lookups++; n.answer == nil {
		return nil, errors.New("no such host")
	}
	return n.answer, nil
}

func (n *fakeNet) dials() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.dialed)
}

func (n *fakeNet) client(t *testing.T, cfg Config) *Client {
	cfg.Resolver = n
	cfg.Dial = func(ctx context.Context, _, addr string) (net.Conn, error) {
		n.mu.Lock()
		n.dialed = append(n.dialed, addr)
		n.mu.Unlock()
		if n.connect == nil {
			return nil, errors.New("refused")
		}
		return n.connect(ctx, addr)
	}
	c := New(cfg)
	t.Cleanup(c.Close)
	return c
}

// classOf calls rawURL, and returns the error's class or "" for an answer.
func classOf(ctx context.Context, c *Client, rawURL string) string {
	if _, err := c.Do(ctx, Request{Method: "POST", URL: rawURL}); err != nil {
		e, _ := errors.AsType[*Error](err)
		return e.Class
	}
	return ""
}

// checkVerdict tries addr as a literal and behind a name, in Check and in Do.
func checkVerdict(t *testing.T, cfg Config, addr string, port uint16, allowed bool) {
	t.Helper()
	literal := netip.AddrPortFrom(netip.MustParseAddr(addr), port).String()
	for _, host := range []string{strings.Replace(literal, "%", "%25", 1), "hook.test" + literal[strings.LastIndex(literal, ":"):]} {
		n := new(fakeNet).resolveTo(addr)
		c := n.client(t, cfg)
		c.self.interfaces = func() ([]net.Addr, error) { return []net.Addr{&net.IPNet{IP: net.ParseIP("10.0.0.5")}}, nil }
		wantClass, wantDials := ClassBlockedAddress, 0
		if allowed {
			wantClass, wantDials = ClassConnection, 1
		}
		_, err := c.Check(t.Context(), "url", "https://"+host)
		if class := classOf(t.Context(), c, "https://"+host); (err == nil) != allowed || class != wantClass || len(n.dials()) != wantDials {
			t.Errorf("%s as %s, allowing %v: Check %v, Do %s, dials %v", addr, host, cfg.AllowCIDRs, err, class, n.dials())
		}
	}
}

func TestAddressRules(t *testing.T) {
	const (
		public = "93.184.216.34 172.32.0.1 100.128.0.1 2606:4700::1 ::ffff:93.184.216.34 64:ff9b::5db8:d822 2002:5db8:d822::1 "
		inner  = "10.0.0.1 172.31.255.255 192.168.1.1 100.64.0.1 198.18.0.1 192.0.2.1 240.0.0.1 fd12::1 fd12::1%eth0 fec0::1 2001:db8::1 " +
			"::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::5db8:d822 2002:a00:1:: ::10.0.0.1 ::ffff:0:a00:1 2001:0:5db8:d822::f5ff:fffe "
		loopback = "127.0.0.1 ::ffff:127.0.0.1 64:ff9b::7f00:1 2002:7f00:1:: ::127.0.0.1 2001:0:5db8:d822::80ff:fffe "
		local    = "127.0.0.2 ::1 ::1%lo 169.254.169.254 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe fe80::1 fe80::1%eth0 "
		metadata = "100.100.100.200 64:ff9b::6464:64c8 fd00:ec2::254 fd00:ec2::254%eth0 "
		never    = "0.0.0.0 0.1.2.3 :: ::ffff:0.0.0.0 224.0.0.1 ff02::1 255.255.255.255 64:ff9b:1::a9fe:a9fe "
	)
	for _, c := range []struct{ allow, open, closed string }{
		{"", public, inner + loopback + local + metadata + never},
		{"0.0.0.0/0, ::/0", public + inner, loopback + local + metadata + never},
		{"126.0.0.0/7 169.254.0.0/15 fe00::/8 ::/127 100.100.100.200/31 fd00:ec2::254/127", "100.100.100.201", loopback + local + metadata},
		{"127.0.0.1", loopback, inner + local},
		{"127.0.0.0/8 ::1 169.254.169.254/32 fe80::/10", loopback + local, inner + metadata},
		{"100.100.100.200 fd00:ec2::254", metadata, inner + local},
		{"0.0.0.0 :: 224.0.0.1 ff02::1 255.255.255.255", "", never},
		{"::ffff:10.0.0.0/120", "10.0.0.1", "10.0.1.1"},
		{"64:ff9b::/96 2002::/16", "", loopback + "64:ff9b::a00:1"},
	} {
		allow, err := ParseCIDRs(c.allow)
		if err != nil {
			t.Fatal(err)
		}
		for allowed, addrs := range map[bool]string{true: c.open, false: c.closed} {
			for addr := range strings.FieldsSeq(addrs) {
				checkVerdict(t, Config{AllowCIDRs: allow}, addr, 443, allowed)
			}
		}
	}
}

func TestOurOwnSocketIsRefusedEvenWhenListed(t *testing.T) {
	for _, c := range []struct{ self, ours, others string }{
		{"127.0.0.1:8080", "127.0.0.1 ::ffff:127.0.0.1 64:ff9b::7f00:1", "127.0.0.2 10.0.0.5"},
		{"[::ffff:93.184.216.34]:8080", "93.184.216.34", "127.0.0.1"},
		{"0.0.0.0:8080", "127.0.0.1 127.9.9.9 ::1 10.0.0.5", "10.0.0.6"},
		{"[::]:8080", "127.0.0.1 ::1 10.0.0.5", "10.0.0.6"},
	} {
		cfg := Config{AllowCIDRs: prefixes("127.0.0.0/8", "::1/128", "10.0.0.0/8"), Self: netip.MustParseAddrPort(c.self)}
		for addr := range strings.FieldsSeq(c.ours) {
			checkVerdict(t, cfg, addr, 8080, false)
			checkVerdict(t, cfg, addr, 8081, true)
		}
		for addr := range strings.FieldsSeq(c.others) {
			checkVerdict(t, cfg, addr, 8080, true)
		}
	}
	c := new(fakeNet).client(t, Config{AllowHTTP: true, Self: netip.MustParseAddrPort("93.184.216.34:80")})
	if class := classOf(t.Context(), c, "http://93.184.216.34/"); class != ClassBlockedAddress {
		t.Errorf("with the port left out: %s", class)
	}
}

func TestBadURLsAreRefusedBeforeAnyLookup(t *testing.T) {
	for class, urls := range map[string][]string{
		ClassBlockedScheme:  {"http://hook.test", "HTTP://hook.test", "ftp://hook.test"},
		ClassBlockedAddress: {"https://2130706433", "https://0x7f.1", "https://0X7F000001", "https://127.1", "https://0177.0.0.1", "https://127.0.0.1."},
		ClassInvalidRequest: {
			"", "hook.test", "hook.test:80", "https://", "https:hook.test", "https://u:p@hook.test", "https://@hook.test", "https://hook.test:0",
			"https://hook.test:65536", "https://a..test", "https://bücher.test", "https://１２７.0.0.1", "https://hook.test/a b",
			"https://hook.test/\x00", "https://hook.test/%zz", "https://hook.test/" + strings.Repeat("a", 2048), "https://hook.test/" + strings.Repeat("語", 300),
		},
	} {
		for _, rawURL := range urls {
			n := new(fakeNet).resolveTo("93.184.216.34")
			c := n.client(t, Config{})
			rawURL += "/hush?hush"
			_, err := c.Check(t.Context(), "url", rawURL)
			if !fault.Is(err, fault.InvalidArgument) || !strings.Contains(err.Error(), "url: ") || strings.Contains(err.Error(), "hush") {
				t.Errorf("Check(%.40q) = %v", rawURL, err)
			}
			if got := classOf(t.Context(), c, rawURL); got != class || (&Error{Class: got}).Retryable() || n.lookups+len(n.dials()) > 0 {
				t.Errorf("Do(%.40q): %s after %d lookups, want %s", rawURL, got, n.lookups, class)
			}
		}
	}
}

func TestCheckReturnsTheURLToStore(t *testing.T) {
	n := new(fakeNet).resolveTo("10.0.0.1", "93.184.216.34")
	got, err := n.client(t, Config{}).Check(t.Context(), "url", " HTTPS://Hook.Test:8443/Tools/a%2Fb?Key=V\n")
	if got != "https://hook.test:8443/Tools/a%2Fb?Key=V" || err != nil || len(n.dials()) > 0 {
		t.Errorf("got %q, %v, after dials %v", got, err, n.dials())
	}
}

func TestALocalReceiverIsToldOfBothSettings(t *testing.T) {
	for _, cfg := range []Config{{}, {AllowHTTP: true}} {
		for _, rawURL := range []string{"http://127.0.0.1:9080/", "http://nas.test/"} {
			_, err := new(fakeNet).resolveTo("10.1.2.3").client(t, cfg).Check(t.Context(), "url", rawURL)
			if err == nil || strings.Contains(err.Error(), "10.1.2.3") ||
				!strings.Contains(err.Error(), "SWITCHBOARD_PUSH_ALLOW_HTTP") || !strings.Contains(err.Error(), "SWITCHBOARD_NOTIFY_HOOK_ALLOW_CIDRS") {
				t.Errorf("%s: %v", rawURL, err)
			}
		}
	}
}

func TestAHostThatDoesNotResolve(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := new(fakeNet).client(t, Config{})
		for rawURL, want := range map[string]string{"https://unknown.test": ClassDNS, "https://stalls.test": ClassTimeout} {
			if _, err := c.Check(t.Context(), "url", rawURL); !fault.Is(err, fault.InvalidArgument) {
				t.Errorf("Check(%s) = %v", rawURL, err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), checkTimeout)
			if got := classOf(ctx, c, rawURL); got != want || !(&Error{Class: got}).Retryable() {
				t.Errorf("Do(%s): %s", rawURL, got)
			}
			cancel()
		}
	})
}
