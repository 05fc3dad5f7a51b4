package egress

import (
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxURL = 2048 // bytes

// target is a URL that is fit to be resolved.
type target struct {
	url  *url.URL
	host string // without brackets or port
	port uint16
	// literal is set if host is an address and not a name.
	literal netip.Addr
}

// parseTarget applies the rules that need no lookup. Its advice quotes nothing
// from the URL.
func parseTarget(rawURL string, allowHTTP bool) (target, *Error) {
	rawURL = strings.TrimSpace(rawURL)
	if len(rawURL) > maxURL {
		return target{}, tooLong
	}
	if !utf8.ValidString(rawURL) || strings.ContainsFunc(rawURL, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }) {
		return target{}, malformed("holds a space or an unprintable character; remove it or percent-encode it")
	}
	u, err := url.Parse(rawURL)
	if err != nil || u.Scheme == "" || u.Hostname() == "" {
		return target{}, malformed("must be a whole URL, such as https://example.com/hook")
	}
	t := target{url: u, port: 443}
	switch {
	case u.Scheme == "http" && !allowHTTP:
		return target{}, plainHTTP
	case u.Scheme == "http":
		t.port = 80
	case u.Scheme != "https":
		return target{}, &Error{ClassBlockedScheme, "must start with https://"}
	}
	if u.User != nil {
		return target{}, malformed("must not hold a user name or a password; remove the part before the @")
	}
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil || port == 0 {
			return target{}, malformed("the port must be from 1 to 65535")
		}
		t.port = uint16(port)
	}

	if t.literal, err = netip.ParseAddr(u.Hostname()); err != nil {
		if refused := checkName(u.Hostname()); refused != nil {
			return target{}, refused
		}
	} else if t.literal.Is6() != strings.HasPrefix(u.Host, "[") {
		return target{}, malformed("brackets must enclose an IPv6 address, and nothing else")
	}
	if t.literal.Zone() == "" { // an interface's name has a letter case
		u.Host = strings.ToLower(u.Host)
	}
	t.host = u.Hostname()
	if len(u.String()) > maxURL { // escaping can lengthen it
		return target{}, tooLong
	}
	return t, nil
}

var tooLong = malformed(fmt.Sprintf("must be at most %d bytes", maxURL))

func checkName(name string) *Error {
	labels := strings.Split(strings.TrimSuffix(name, "."), ".")
	for _, label := range labels {
		if label == "" || len(label) > 63 || len(name) > 254 || strings.ContainsFunc(label, outsideName) {
			return malformed("the host is not a valid name; write an international name in its xn-- form")
		}
	}
	// Resolvers disagree on whether 127.1 or 0x7f000001 is an address, and which.
	// No real name ends in a number.
	last := strings.ToLower(labels[len(labels)-1])
	digits, isHex := strings.CutPrefix(last, "0x")
	if strings.Trim(last, "0123456789") == "" || isHex && strings.Trim(digits, "0123456789abcdef") == "" {
		return &Error{ClassBlockedAddress, "write an IPv4 address as four decimal numbers, with no leading zeros"}
	}
	return nil
}

func outsideName(r rune) bool {
	return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_'
}

// IsLocalHost reports whether a URL's host means the caller's own machine, so that no
// other can reach it. It goes by the name alone, and so is for advice and not for the guard.
func IsLocalHost(host string) bool {
	addr, _ := netip.ParseAddr(host) // a name gives the zero address, which is of no range
	return addr.IsLoopback() || addr.IsUnspecified() || strings.HasSuffix("."+strings.ToLower(host), ".localhost")
}

// RedactPath returns rawURL with only its scheme and host, for one whose path holds a token.
func RedactPath(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return hidden
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: hidden}).String()
}

const hidden = "redacted"

// Redact returns rawURL with its query, fragment and userinfo hidden, which is
// where tokens usually are. It does not need the URL to be valid.
func Redact(rawURL string) string {
	if i := strings.IndexAny(rawURL, "?#"); i >= 0 {
		rawURL = rawURL[:i+1] + hidden
	}
	scheme, rest, _ := strings.Cut(rawURL, "://")
	authority, _, _ := strings.Cut(rest, "/")
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		return scheme + "://" + hidden + rest[at:]
	}
	return rawURL
}
