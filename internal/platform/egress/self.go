package egress

import (
	"net"
	"net/netip"
	"slices"
)

// listener recognises the server's own socket, so that no owner can make the
// server call itself.
type listener struct {
	addr       netip.Addr
	port       uint16
	interfaces func() ([]net.Addr, error)
}

// is takes an address that plainForms returned.
func (l *listener) is(addr netip.Addr, port uint16) bool {
	switch {
	case port != l.port:
		return false
	case l.addr.IsValid() && !l.addr.IsUnspecified():
		return addr == l.addr
	case addr.IsLoopback():
		return true
	}
	// Few calls get this far, so the interfaces are listed afresh. If they can't be, it may be any of them.
	local, err := l.interfaces()
	return err != nil || slices.ContainsFunc(local, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(addr.AsSlice())
	})
}
