package egress

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

const (
	// checkTimeout bounds the lookup that a person waits for.
	checkTimeout = 5 * time.Second
	// maxAddrs bounds the sockets that one call can open.
	maxAddrs = 8

	allowHTTPSetting  = "SWITCHBOARD_PUSH_ALLOW_HTTP"
	allowCIDRsSetting = "SWITCHBOARD_NOTIFY_HOOK_ALLOW_CIDRS"
)

// The advice is the same for every closed range, so that it does not map out
// the network behind an internal name.
var (
	plainHTTP = &Error{ClassBlockedScheme, "must start with https://. The operator can allow http:// with " + allowHTTPSetting +
		"=true; a receiver on a private network or on this machine also needs its address in " + allowCIDRsSetting}
	closedAddress = &Error{ClassBlockedAddress, "the host has no public address. The operator can allow a receiver on a private " +
		"network or on this machine by listing its address in " + allowCIDRsSetting + " (loopback, link-local and metadata addresses " +
		"need an entry of their own); http:// also needs " + allowHTTPSetting + "=true"}
	ownAddress = &Error{ClassBlockedAddress, "leads back to this server, which no setting allows; give the receiver's host and port"}
	unresolved = &Error{ClassDNS, "the host could not be resolved; check its spelling, or try again once it is in DNS"}
)

func malformed(advice string) *Error { return &Error{ClassInvalidRequest, advice} }

// Check tells an owner at once whether a URL can be called, and returns it in the
// form to store. It opens no connection. A refusal is a fault.Invalid for field.
// Passing proves nothing about later, so Do applies the same rules again.
func (c *Client) Check(ctx context.Context, field, rawURL string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	t, _, refused := c.admit(ctx, rawURL)
	if refused != nil {
		return "", fault.Invalid(field, "%s", refused.Advice)
	}
	return t.url.String(), nil
}

// admit is the whole guard. It resolves the host once, and returns the addresses
// that may be dialled, in the resolver's order.
func (c *Client) admit(ctx context.Context, rawURL string) (target, []netip.Addr, *Error) {
	t, refused := parseTarget(rawURL, c.config.AllowHTTP)
	if refused != nil {
		return target{}, nil, refused
	}
	found := []netip.Addr{t.literal}
	if !t.literal.IsValid() {
		var err error
		found, err = c.config.Resolver.LookupNetIP(ctx, "ip", t.host)
		if err != nil || len(found) == 0 {
			return target{}, nil, unresolved
		}
	}
	var allowed []netip.Addr
	for _, addr := range found {
		addr = addr.Unmap()
		if !addr.IsLinkLocalUnicast() {
			addr = addr.WithZone("")
		}
		if why := c.checkAddress(addr, t.port); why != nil {
			if refused != ownAddress {
				refused = why
			}
		} else if len(allowed) < maxAddrs && !slices.Contains(allowed, addr) {
			allowed = append(allowed, addr)
		}
	}
	if len(allowed) == 0 {
		return target{}, nil, refused
	}
	return t, allowed, nil
}

func (c *Client) checkAddress(addr netip.Addr, port uint16) *Error {
	for _, plain := range plainForms(addr) {
		if !c.config.permits(plain) {
			return closedAddress
		}
		if c.self.is(plain, port) {
			return ownAddress
		}
	}
	return nil
}
