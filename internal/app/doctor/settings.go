package doctor

import (
	"crypto/x509"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/app/config"
)

const (
	// longestRetry is Stripe's. A repeat that comes after its first copy was pruned makes a second todo.
	longestRetry = 3 * 24 * time.Hour
	// renewWithin is well inside the 30 days before the end at which ACME clients renew.
	renewWithin = 14 * 24 * time.Hour
)

var settings = section{name: "settings"}

func (e *exam) settings() []Finding {
	found := append(badValues(e.Invalid), strayVariables(e.Variables)...)
	if e.Invalid == nil {
		found = slices.Concat(settings.ok("every value is valid"), found, risks(e.Config))
	}
	return found
}

func badValues(err error) (found []Finding) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			found = append(found, badValues(err)...)
		}
	} else if err != nil {
		found = settings.fault(err.Error(), "Correct it. The server does not start until then.")
	}
	return found
}

// openMail is domains in which anybody can get a verified address.
var openMail = []string{"gmail.com", "googlemail.com", "outlook.com", "hotmail.com", "yahoo.com", "icloud.com", "proton.me"}

// risks finds settings that are valid, and seldom what was meant.
func risks(c config.Config) (found []Finding) {
	warn := func(applies bool, detail, advice string) {
		if applies {
			found = append(found, settings.warning(detail, advice)...)
		}
	}
	host, _, _ := net.SplitHostPort(c.Addr)
	baseURL, _ := c.URLs(listenAddr(c).Port())
	base, _ := url.Parse(baseURL)
	if base == nil { // a host that the server could not listen on either
		base = &url.URL{}
	}
	warn(!isLoopback(host) && isLoopback(base.Hostname()),
		"the server listens beyond this machine, but the URLs that it hands out start with "+baseURL,
		"Set SWITCHBOARD_BASE_URL to the address that senders and agents use.")
	warn(base.Scheme == "http" && !isLoopback(base.Hostname()),
		"the base URL is plain HTTP, so anyone on the way can read tokens and payloads",
		"That is fine on a network that you trust. On any other, put an HTTPS proxy in front.")
	warn(slices.ContainsFunc(c.TrustedProxies, func(p netip.Prefix) bool { return p.Bits() == 0 }),
		"every address counts as a proxy, so a sender can claim to be anyone",
		"List only your proxies in SWITCHBOARD_TRUSTED_PROXIES.")
	warn(slices.ContainsFunc(c.AllowCIDRs, func(p netip.Prefix) bool { return p.Bits() < 16 }),
		"every owner's hooks and sinks may call a whole private network",
		"List only your receivers in SWITCHBOARD_NOTIFY_HOOK_ALLOW_CIDRS, such as 192.168.1.20/32.")
	warn(c.AllowHTTP && len(c.AllowCIDRs) == 0,
		"hooks and sinks may use plain HTTP, but only across the internet",
		"For a private receiver, list it in SWITCHBOARD_NOTIFY_HOOK_ALLOW_CIDRS. Otherwise unset SWITCHBOARD_PUSH_ALLOW_HTTP.")
	warn(c.Retention < longestRetry,
		"dead letters and quarantined deliveries are gone within three days, and a sender's late retry makes a second todo",
		"Set SWITCHBOARD_RETENTION to 3d or more.")
	warn(c.MetricsToken != "" && len(c.MetricsToken) < 16,
		"the metrics token is short enough to guess",
		"Make a new SWITCHBOARD_METRICS_TOKEN with: openssl rand -hex 16")
	warn(slices.ContainsFunc(c.OIDC.Allow, func(entry string) bool { return slices.Contains(openMail, entry) }),
		"single sign-on admits a mail domain in which anybody can get an address",
		"List whole addresses in SWITCHBOARD_OIDC_ALLOW.")
	return found
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// listenAddr has no address if the setting has a name or a wildcard.
func listenAddr(c config.Config) netip.AddrPort {
	host, port, _ := net.SplitHostPort(c.Addr)
	addr, _ := netip.ParseAddr(host)
	n, _ := strconv.ParseUint(port, 10, 16) // config has checked it
	return netip.AddrPortFrom(addr, uint16(n))
}

func (e *exam) certificate() []Finding {
	if e.Config.TLSCert == "" {
		return nil
	}
	s := section{name: "certificate"}
	certificate, err := e.Config.Certificate()
	if err != nil {
		return s.fault(err.Error(), "Name a PEM certificate and its key, both readable by the server's user.")
	}
	if found := s.expiry(certificate.Leaf); found != nil {
		return found
	}
	return s.ok("valid until %s", certificate.Leaf.NotAfter.Format(time.DateOnly))
}

func (s section) expiry(leaf *x509.Certificate) []Finding {
	const advice = "Renew it, and restart or reload whatever serves it."
	switch left, day := time.Until(leaf.NotAfter), leaf.NotAfter.Format(time.DateOnly); {
	case left <= 0:
		return s.fault("the certificate expired on "+day, advice)
	case left < min(renewWithin, leaf.NotAfter.Sub(leaf.NotBefore)/4): // some last only days
		return s.warning("the certificate expires on "+day, advice)
	}
	return nil
}
