package remote

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/switchboard/switchboard/internal/platform/version"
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
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 10 * time.Second},
	},
}

// NewRequest returns a request that carries an API key or an endpoint's token.
func NewRequest(ctx context.Context, method, url, credential string, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+credential)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "switchboard/"+version.String())
	return request, nil
}

// Fetch sends a request, and reads at most limit bytes of the answer within timeout.
func Fetch(request *http.Request, timeout time.Duration, limit int64) (*http.Response, []byte, error) {
	ctx, cancel := context.WithTimeout(request.Context(), timeout)
	defer cancel()
	response, err := Client.Do(request.WithContext(ctx))
	if err != nil {
		return nil, nil, errors.Unwrap(err) // the outer error only repeats the URL
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, limit))
	return response, body, err
}
