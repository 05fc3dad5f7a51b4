package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// listen opens the port, and sets the URLs that follow from it.
func (s *Server) listen(ctx context.Context) (net.Listener, error) {
	c := s.config
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Addr)
	if err != nil {
		return nil, fmt.Errorf("SWITCHBOARD_ADDR (--addr): %w", err)
	}
	s.BaseURL, s.LocalURL = c.URLs(addrOf(listener).Port())
	if c.TLSCert == "" {
		return listener, nil
	}
	certificate, err := c.Certificate()
	if err != nil {
		_ = listener.Close()
		return nil, err
	}
	s.secure = &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}
	return listener, nil
}

func addrOf(listener net.Listener) netip.AddrPort { return listener.Addr().(*net.TCPAddr).AddrPort() }

// clientAddr is who sent a request: the peer, or whoever the trusted proxies
// in front of it say.
func (s *Server) clientAddr(r *http.Request) string {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	client := peer.Addr().Unmap()
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		before, err := parseHop(strings.TrimSpace(hop))
		if err != nil || !slices.ContainsFunc(s.config.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(client) }) {
			break
		}
		client = before.Unmap().WithZone("")
	}
	return client.String()
}

// parseHop reads one entry of X-Forwarded-For, to which some proxies add the port.
func parseHop(hop string) (netip.Addr, error) {
	if withPort, err := netip.ParseAddrPort(hop); err == nil {
		return withPort.Addr(), nil
	}
	return netip.ParseAddr(hop)
}
