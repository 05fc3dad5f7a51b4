package egress

import (
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// interfacesMaxAge spares each call a listing of the machine's interfaces, yet
// follows a machine that changes networks.
const interfacesMaxAge = 5 * time.Second

// listener recognises the server's own socket, so that no owner can make the
// server call itself.
type listener struct {
	addr       netip.Addr
	port       uint16
	interfaces func() ([]net.Addr, error)

	mu     sync.Mutex
	local  []netip.Addr
	listed time.Time
}

// is takes an address that plainForms returned.
func (l *listener) is(addr netip.Addr, port uint16) bool {
	switch {
	case port != l.port:
		return false
	case l.addr.IsValid() && !l.addr.IsUnspecified():
		return addr == l.addr
	}
	return addr.IsLoopback() || slices.Contains(l.localAddrs(), addr)
}

// localAddrs keeps to the last list that it got if the system refuses a new one.
func (l *listener) localAddrs() []netip.Addr {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.listed) < interfacesMaxAge {
		return l.local
	}
	found, err := l.interfaces()
	if err != nil {
		return l.local
	}
	l.local, l.listed = nil, time.Now()
	for _, a := range found {
		if network, ok := a.(*net.IPNet); ok {
			addr, _ := netip.AddrFromSlice(network.IP)
			l.local = append(l.local, addr.Unmap())
		}
	}
	return l.local
}
