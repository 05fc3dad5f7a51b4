package mcp

import (
	"net/netip"
	"net/url"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

// checkOrigin refuses a call from another site's web page, as the protocol asks
// against DNS rebinding. It goes by Origin alone, since proxies rewrite Host.
// Most clients send none, and desktop apps send schemes that no site can have.
func checkOrigin(origin, mcpURL string) error {
	page, err := url.Parse(origin)
	if err == nil {
		host := page.Hostname()
		address, _ := netip.ParseAddr(host) // a name is not loopback
		own, _ := url.Parse(mcpURL)         // BASE_URL was checked at the start
		if page.Scheme != "http" && page.Scheme != "https" || host == "localhost" || address.IsLoopback() || strings.EqualFold(host, own.Hostname()) {
			return nil
		}
	}
	return fault.New(fault.Forbidden, "a web page on another site may not call this URL; send no Origin header, or the server's own")
}
