// Package remote is the client's side of one endpoint's MCP URL. The server
// keeps no sessions, so a call is one POST with one answer.
package remote

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/switchboard/switchboard/internal/platform/version"
)

// The variables that name an endpoint.
const (
	URLVariable   = "SWITCHBOARD_MCP_URL"
	TokenVariable = "SWITCHBOARD_TOKEN"
)

// Client follows no redirect, which would carry the token elsewhere or turn a
// POST into a GET. It has no timeout, so that it can carry an event stream; its
// probes end a connection that died in silence, as after a laptop's sleep,
// within half a minute.
var Client = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		DialContext: (&net.Dialer{
			Timeout:         10 * time.Second,
			KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 15 * time.Second, Interval: 5 * time.Second, Count: 3},
		}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		IdleConnTimeout:     45 * time.Second,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: time.Minute, PingTimeout: 15 * time.Second},
	},
}

// Endpoint is an MCP URL and the token that opens it.
type Endpoint struct{ URL, Token string }

// FromEnv returns the endpoint that the environment names. Its errors repeat
// neither value, since the two may have been swapped.
func FromEnv() (*Endpoint, error) {
	rawURL, token := strings.TrimSpace(os.Getenv(URLVariable)), strings.TrimSpace(os.Getenv(TokenVariable))
	u, err := url.Parse(rawURL)
	switch {
	case rawURL == "" && token == "":
		return nil, errors.New("set " + URLVariable + " and " + TokenVariable + "; 'switchboard endpoint vend' prints both")
	case rawURL == "":
		return nil, errors.New(URLVariable + " is not set; 'switchboard endpoint list --json' shows it as mcp_url")
	case token == "":
		return nil, errors.New(TokenVariable + " is not set; 'switchboard endpoint vend' printed it with the URL")
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil ||
		strings.ContainsAny(rawURL, "?#") || strings.Contains(rawURL, token) && len(token) > 16:
		return nil, errors.New(URLVariable + ": must be an http or https URL with no query, password or token, such as https://example.com/mcp/reviewer")
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }):
		return nil, errors.New(TokenVariable + ": must hold only the endpoint's token")
	}
	return &Endpoint{URL: strings.TrimRight(u.String(), "/"), Token: token}, nil
}

// String keeps the token out of anything that prints an Endpoint.
func (e Endpoint) String() string { return e.URL }

// Request returns a request for Client: a POST of a JSON-RPC message, or a GET
// of the event stream.
func (e *Endpoint) Request(ctx context.Context, method string, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, e.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+e.Token)
	request.Header.Set("User-Agent", "switchboard/"+version.String())
	if method == http.MethodGet {
		request.Header.Set("Accept", "text/event-stream")
	} else {
		request.Header.Set("Accept", "application/json, text/event-stream")
		request.Header.Set("Content-Type", "application/json")
	}
	return request, nil
}
