// Package egress makes HTTP calls to URLs that owners chose, without letting
// them reach into the network that the server stands in.
//
// Every call resolves the host once, drops the addresses that are closed, and
// connects only to those that remain, so a name that changes its answer between
// the check and the dial gains nothing.
package egress

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"time"
)

const (
	maxResponseBody   = 64 << 10
	maxResponseHeader = 64 << 10
	// bodyTimeout is how long a body may take once the status is known.
	bodyTimeout = 500 * time.Millisecond
)

// Resolver looks up a host's addresses, as *net.Resolver does.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Config holds the operator's bounds. The zero value allows https to public
// addresses only.
type Config struct {
	// AllowCIDRs opens closed ranges to every owner. It comes from ParseCIDRs.
	AllowCIDRs []netip.Prefix
	// AllowHTTP permits http:// URLs.
	AllowHTTP bool
	// Self is where the server listens, and is refused even if it is listed. A
	// wildcard stands for loopback and every address of this machine.
	Self netip.AddrPort

	// Resolver, Dial and RootCAs are the system's when nil. Dial is given only
	// addresses, never names, and must return when its context ends.
	Resolver Resolver
	Dial     func(ctx context.Context, network, addr string) (net.Conn, error)
	RootCAs  *x509.CertPool
}

// Client is the guarded HTTP client. It is safe for concurrent use.
type Client struct {
	config    Config
	self      *listener
	transport *http.Transport
}

// Request is one call.
type Request struct {
	Method, URL string
	Header      http.Header
	Body        []byte
	// MaxBody is set by a caller that needs the answer's body. Up to that many
	// bytes are then read for as long as the context lasts, and a body that
	// breaks off is an error.
	MaxBody int64
}

// Response is the receiver's answer, whatever its status.
type Response struct {
	Status int
	Header http.Header
	// Body is as much of the first 64 KiB as arrived promptly, unless the request has a MaxBody.
	Body []byte
	// Cut is set if the body was longer than the request's MaxBody.
	Cut bool
}

// New returns a Client with the given bounds.
func New(cfg Config) *Client {
	if cfg.Resolver == nil {
		cfg.Resolver = net.DefaultResolver
	}
	if cfg.Dial == nil {
		cfg.Dial = new(net.Dialer).DialContext
	}
	c := &Client{config: cfg}
	c.self = &listener{addr: cfg.Self.Addr().WithZone("").Unmap(), port: cfg.Self.Port(), interfaces: net.InterfaceAddrs}
	// There is no proxy, which would resolve the name a second time. There is no
	// HTTP/2 and no cap on connections per host, because under either one a
	// receiver that hangs could hold up its neighbours.
	c.transport = &http.Transport{
		DialContext:            c.connect,
		DialTLSContext:         c.connect,
		DisableCompression:     true,
		MaxIdleConns:           128,
		MaxIdleConnsPerHost:    16,
		IdleConnTimeout:        30 * time.Second,
		MaxResponseHeaderBytes: maxResponseHeader,
	}
	return c
}

// Close closes the idle connections. Calls in flight end with their contexts.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Do makes one call, for as long as ctx lasts. A redirect is returned and not
// followed. The error is always an *Error, and means that no status arrived,
// or not the body that MaxBody asked for.
func (c *Client) Do(ctx context.Context, req Request) (Response, error) {
	call, cancel := context.WithCancel(ctx)
	defer cancel()

	t, addrs, refused := c.admit(call, req.URL)
	if refused == unresolved && ctx.Err() != nil {
		return Response{}, &Error{Class: ClassTimeout}
	}
	if refused != nil {
		return Response{}, refused
	}
	r := &route{call: call, target: t, addrs: addrs}
	out, err := http.NewRequestWithContext(context.WithValue(call, routeKey{}, r), req.Method, t.url.String(), bytes.NewReader(req.Body))
	if err != nil {
		return Response{}, &Error{Class: ClassInvalidRequest}
	}
	out.URL.Host = r.poolName() // out.Host, which is what is sent, stays the real one
	if req.Header != nil {
		out.Header = req.Header.Clone()
	}
	if out.Header.Get("User-Agent") == "" {
		out.Header.Set("User-Agent", "Switchboard")
	}

	in, err := c.transport.RoundTrip(out)
	if err != nil {
		if ctx.Err() != nil {
			return Response{}, &Error{Class: ClassTimeout}
		}
		if e, ok := errors.AsType[*Error](err); ok {
			return Response{}, e
		}
		return Response{}, &Error{Class: ClassConnection}
	}
	defer in.Body.Close()
	res := Response{Status: in.StatusCode, Header: in.Header}
	// After a 101 the body is the bare connection, which no context interrupts.
	if in.StatusCode == http.StatusSwitchingProtocols {
		return res, nil
	}
	if req.MaxBody == 0 {
		defer time.AfterFunc(bodyTimeout, cancel).Stop()
		res.Body, _ = io.ReadAll(io.LimitReader(in.Body, maxResponseBody))
		return res, nil
	}
	res.Body, err = io.ReadAll(io.LimitReader(in.Body, req.MaxBody+1))
	switch {
	case err != nil && ctx.Err() != nil:
		return Response{}, &Error{Class: ClassTimeout}
	case err != nil:
		return Response{}, &Error{Class: ClassConnection}
	case int64(len(res.Body)) > req.MaxBody:
		res.Body, res.Cut = res.Body[:req.MaxBody], true
	}
	return res, nil
}
