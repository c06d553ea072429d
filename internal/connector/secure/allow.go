package secure

import (
	"fmt"
	"net/netip"
	"slices"
)

// Allow lists the networks that may connect. An empty list permits everyone.
type Allow []Network

// Permits reports whether the peer at an IP:PORT may connect.
func (a Allow) Permits(address string) bool {
	if len(a) == 0 {
		return true
	}
	peer, err := netip.ParseAddrPort(address)
	if err != nil {
		return false
	}
	ip := peer.Addr().Unmap().WithZone("")
	return slices.ContainsFunc(a, func(n Network) bool { return netip.Prefix(n).Contains(ip) })
}

// A Network is a range of IP addresses, written like 10.1.0.0/16, or a single one.
type Network netip.Prefix

// UnmarshalText reads an address or a range.
func (n *Network) UnmarshalText(text []byte) error {
	if ip, err := netip.ParseAddr(string(text)); err == nil {
		ip = ip.Unmap()
		*n = Network(netip.PrefixFrom(ip, ip.BitLen()))
		return nil
	}
	prefix, err := netip.ParsePrefix(string(text))
	if err != nil {
		return fmt.Errorf("%q is not an IP address or range; write one like 10.1.2.3 or 10.1.0.0/16", text)
	}
	*n = Network(prefix.Masked())
	return nil
}

func (n Network) String() string { return netip.Prefix(n).String() }
