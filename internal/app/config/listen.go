package config

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net"
	"strconv"
)

// URLs returns where others reach a server that got the port, and where its own machine does.
func (c Config) URLs(port uint16) (base, local string) {
	host, _, _ := net.SplitHostPort(c.Addr)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	hostPort := net.JoinHostPort(host, strconv.Itoa(int(port)))
	if c.TLSCert == "" {
		return cmp.Or(c.BaseURL, "http://"+hostPort), "http://" + hostPort
	}
	// The certificate is for the public name, so this machine uses that too.
	base = cmp.Or(c.BaseURL, "https://"+hostPort)
	return base, base
}

// Certificate reads the files for serving HTTPS directly.
func (c Config) Certificate() (tls.Certificate, error) {
	certificate, err := tls.LoadX509KeyPair(c.TLSCert, c.TLSKey)
	if err != nil {
		err = fmt.Errorf("SWITCHBOARD_TLS_CERT and SWITCHBOARD_TLS_KEY: %w", err)
	}
	return certificate, err
}

// Reach is the settings that decide who reaches the server and whom it reaches,
// by variable, for comparing. None is a secret.
func (c Config) Reach() map[string]string {
	return map[string]string{
		"SWITCHBOARD_BASE_URL":                c.BaseURL,
		"SWITCHBOARD_NOTIFY_HOOK_ALLOW_CIDRS": fmt.Sprint(c.AllowCIDRs),
		"SWITCHBOARD_NOTIFY_HOOK_MAX":         fmt.Sprint(c.NotifyHookMax),
		"SWITCHBOARD_PUSH_ALLOW_HTTP":         fmt.Sprint(c.AllowHTTP),
		"SWITCHBOARD_TRUSTED_PROXIES":         fmt.Sprint(c.TrustedProxies),
	}
}
