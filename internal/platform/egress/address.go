package egress

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unicode"
)

// The ranges that are closed, from the strictest rule to the mildest.
var (
	// No entry opens these. They name no single receiver, and a connection to an
	// unspecified address reaches this machine.
	unusable = prefixes("0.0.0.0/8", "224.0.0.0/4", "255.255.255.255/32", "::/128", "ff00::/8")

	// Only an entry that lies wholly inside one of these opens it, so that a
	// broad entry cannot expose this machine or its cloud credentials by accident.
	sensitive = prefixes(
		"127.0.0.0/8", "::1/128", // loopback
		"169.254.0.0/16", "fe80::/10", // link-local, where most metadata services are
		"100.100.100.200/32",                    // Alibaba Cloud
		"fd00:ec2::254/128", "fd00:ec2::23/128", // AWS instances and pods
		"fd20:ce::254/128", // Google Cloud
		"168.63.129.16/32", // Azure
		"192.0.0.192/32",   // Oracle Cloud
	)

	// Any entry that covers the address opens these, and likewise all of IPv6
	// outside globalIPv6, unique local addresses included.
	private = prefixes(
		"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16",
		"100.64.0.0/10",                                                               // carrier-grade NAT
		"192.0.0.0/24", "192.88.99.0/24", "198.18.0.0/15", "240.0.0.0/4", "2001::/23", // reserved
		"192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "3fff::/20", // documentation
	)
	globalIPv6 = netip.MustParsePrefix("2000::/3")
)

// The IPv6 ranges whose addresses carry an IPv4 address.
var (
	endsInIPv4 = prefixes("64:ff9b::/96", "::ffff:0:0:0/96", "::/96") // NAT64, translated, compatible
	localNAT64 = netip.MustParsePrefix("64:ff9b:1::/48")
	sixToFour  = netip.MustParsePrefix("2002::/16")
	teredo     = netip.MustParsePrefix("2001::/32")
)

// ParseCIDRs reads a list of ranges and single addresses, separated by commas or
// white space.
func ParseCIDRs(list string) ([]netip.Prefix, error) {
	var parsed []netip.Prefix
	for entry := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		prefix, err := netip.ParsePrefix(entry)
		if err != nil {
			addr, err := netip.ParseAddr(entry)
			if err != nil || addr.Zone() != "" {
				return nil, fmt.Errorf("%q is neither a range such as 192.168.1.0/24 nor an address such as 127.0.0.1", entry)
			}
			prefix = netip.PrefixFrom(addr, addr.BitLen())
		}
		parsed = append(parsed, plainPrefix(prefix))
	}
	return parsed, nil
}

// plainPrefix rewrites an IPv4-mapped range as IPv4, as addresses are before
// they are compared with it.
func plainPrefix(p netip.Prefix) netip.Prefix {
	if p.Addr().Is4In6() && p.Bits() >= 96 {
		p = netip.PrefixFrom(p.Addr().Unmap(), p.Bits()-96)
	}
	return p.Masked()
}

// plainForms returns the addresses that a connection to addr can reach. Each of
// them must be allowed.
func plainForms(addr netip.Addr) []netip.Addr {
	addr = addr.WithZone("").Unmap() // no prefix contains an address with a zone
	b := addr.As16()
	last := netip.AddrFrom4([4]byte(b[12:]))
	switch {
	case addr.Is4(), addr.IsLoopback(), addr.IsUnspecified():
	case within(endsInIPv4, addr):
		return []netip.Addr{last}
	case localNAT64.Contains(addr):
		// Each site chooses where the IPv4 address goes, so the range stays closed
		// until it is listed. The other layouts end in zeros, which are refused.
		return []netip.Addr{addr, last}
	case sixToFour.Contains(addr):
		return []netip.Addr{netip.AddrFrom4([4]byte(b[2:6]))}
	case teredo.Contains(addr):
		server, client := [4]byte(b[4:8]), [4]byte{^b[12], ^b[13], ^b[14], ^b[15]}
		return []netip.Addr{netip.AddrFrom4(server), netip.AddrFrom4(client)}
	}
	return []netip.Addr{addr}
}

// permits takes an address that plainForms returned.
func (c Config) permits(addr netip.Addr) bool {
	if !addr.IsValid() || within(unusable, addr) {
		return false
	}
	for _, closed := range sensitive {
		if closed.Contains(addr) {
			return slices.ContainsFunc(c.AllowCIDRs, func(entry netip.Prefix) bool {
				return entry.Contains(addr) && entry.Bits() >= closed.Bits()
			})
		}
	}
	if within(private, addr) || addr.Is6() && !globalIPv6.Contains(addr) {
		return within(c.AllowCIDRs, addr)
	}
	return true
}

func within(ranges []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(addr) })
}

func prefixes(ranges ...string) []netip.Prefix {
	parsed := make([]netip.Prefix, len(ranges))
	for i, r := range ranges {
		parsed[i] = netip.MustParsePrefix(r)
	}
	return parsed
}
