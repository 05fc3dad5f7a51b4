package egress

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"
)

// headStart is how long one address has before the next is tried beside it.
const headStart = 300 * time.Millisecond

// route is what the guard decided for one call. It reaches connect as a value of
// the request's context.
type route struct {
	// call ends when Do returns. The transport's own dial context does not: it
	// lets a dial run on, in the hope of using the connection later.
	call   context.Context
	target target
	addrs  []netip.Addr
}

type routeKey struct{}

// poolName stands in for the host in the URL that the transport sees, by which
// it pools connections. A connection is thus reused only while the host still
// resolves to the same allowed addresses.
func (r *route) poolName() string {
	sorted := slices.SortedFunc(slices.Values(r.addrs), netip.Addr.Compare)
	sum := sha256.Sum256(fmt.Append(nil, r.target.host, " ", r.target.port, sorted))
	return hex.EncodeToString(sum[:16]) + ".invalid"
}

// connect returns a connection to the first of the route's addresses to answer,
// and closes the others.
func (c *Client) connect(ctx context.Context, _, _ string) (net.Conn, error) {
	r := ctx.Value(routeKey{}).(*route)
	ctx, cancel := context.WithCancel(r.call)
	defer cancel()

	type result struct {
		conn net.Conn
		err  *Error
	}
	results := make(chan result)
	failure := &Error{Class: ClassConnection}
	for started, failed := 0, 0; failed < len(r.addrs); {
		var next <-chan time.Time
		if started < len(r.addrs) {
			go func(addr netip.Addr) {
				conn, err := c.open(ctx, r.target, addr)
				select {
				case results <- result{conn, err}:
				case <-ctx.Done():
					if conn != nil {
						_ = conn.Close()
					}
				}
			}(r.addrs[started])
			started++
			next = time.After(headStart)
		}
		select {
		case res := <-results:
			if res.err == nil {
				return res.conn, nil
			}
			// A bad certificate says more than another address being down.
			failed++
			if res.err.Class == ClassTLS {
				failure = res.err
			}
		case <-next:
		case <-ctx.Done():
			return nil, &Error{Class: ClassTimeout}
		}
	}
	return nil, failure
}

// open dials one address, and for https also shakes hands as the URL's host.
func (c *Client) open(ctx context.Context, t target, addr netip.Addr) (net.Conn, *Error) {
	conn, err := c.config.Dial(ctx, "tcp", netip.AddrPortFrom(addr, t.port).String())
	if err != nil {
		return nil, &Error{Class: ClassConnection}
	}
	if t.url.Scheme != "https" {
		return conn, nil
	}
	name := t.host
	if t.literal.IsValid() {
		name = t.literal.WithZone("").String()
	}
	secure := tls.Client(conn, &tls.Config{ServerName: name, RootCAs: c.config.RootCAs, NextProtos: []string{"http/1.1"}})
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, &Error{Class: ClassTLS}
	}
	return secure, nil
}
