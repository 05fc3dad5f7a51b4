package hooks_test

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"
)

// public stands for an address on the internet. It is never really dialled.
const public = "93.184.216.34"

// network is all that the servers see of the world. It opens a connection only
// along a route that a test laid to a listener of its own.
type network struct {
	ended <-chan struct{} // with the test

	mu      sync.Mutex
	answers map[string][]netip.Addr
	routes  map[string]string
	dialled []string
}

// silent is the route of an address that neither accepts nor refuses.
const silent = "silent"

func newNetwork(t *testing.T) *network {
	return &network{ended: t.Context().Done(), answers: map[string][]netip.Addr{}, routes: map[string]string{}}
}

// resolve sets a name's addresses from now on.
func (n *network) resolve(name string, addrs ...string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.answers[name] = nil
	for _, addr := range addrs {
		n.answers[name] = append(n.answers[name], netip.MustParseAddr(addr))
	}
}

// route takes connections for addr to a listener, or refuses them if that is "".
func (n *network) route(addr, listener string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.routes[addr] = listener
}

// dials returns every address that a server has asked for.
func (n *network) dials() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.dialled)
}

func (n *network) LookupNetIP(_ context.Context, _, name string) ([]netip.Addr, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.answers[name]) == 0 {
		return nil, &net.DNSError{Err: "no such host", Name: name, IsNotFound: true}
	}
	return n.answers[name], nil
}

func (n *network) dial(ctx context.Context, kind, addr string) (net.Conn, error) {
	n.mu.Lock()
	n.dialled = append(n.dialled, addr)
	listener := n.routes[addr]
	n.mu.Unlock()
	switch listener {
	case "":
		return nil, errors.New("connection refused")
	case silent:
		select {
		case <-ctx.Done():
		case <-n.ended:
		}
		return nil, errors.New("no answer")
	}
	return new(net.Dialer).DialContext(ctx, kind, listener)
}
