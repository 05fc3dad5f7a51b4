// Package remote calls a server: it has the HTTP client of the CLI, the worker and
// the relay, and the client's side of an endpoint's MCP URL. The server keeps no
// MCP sessions, so a call is one POST with one answer.
package remote

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strings"
	"unicode"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// The variables that name an endpoint.
const (
	URLVariable   = "SWITCHBOARD_MCP_URL"
	TokenVariable = "SWITCHBOARD_TOKEN"
)

// Endpoint is an MCP URL and the token that opens it.
type Endpoint struct{ URL, Token string }

// FromEnv returns the endpoint that the environment names. Its errors repeat
// neither value, since the two may have been swapped.
func FromEnv() (*Endpoint, error) {
	rawURL, token := strings.TrimSpace(os.Getenv(URLVariable)), strings.TrimSpace(os.Getenv(TokenVariable))
	u, isSite := text.ParseSite(rawURL)
	switch {
	case rawURL == "" && token == "":
		return nil, errors.New("set " + URLVariable + " and " + TokenVariable + "; 'switchboard endpoint vend' prints both")
	case rawURL == "":
		return nil, errors.New(URLVariable + " is not set; 'switchboard endpoint list --json' shows it as mcp_url")
	case token == "":
		return nil, errors.New(TokenVariable + " is not set; 'switchboard endpoint vend' printed it with the URL")
	case !isSite || strings.Contains(rawURL, token) && len(token) > 16:
		return nil, errors.New(URLVariable + ": must be an http or https URL with no query, password or token, such as https://example.com/mcp/reviewer")
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }):
		return nil, errors.New(TokenVariable + ": must hold only the endpoint's token")
	}
	return &Endpoint{URL: strings.TrimRight(u.String(), "/"), Token: token}, nil
}

// String keeps the token out of anything that prints an Endpoint.
func (e Endpoint) String() string { return e.URL }

// Request returns a POST of a JSON-RPC message, or a GET of the event stream.
func (e *Endpoint) Request(ctx context.Context, method string, body []byte) (*http.Request, error) {
	request, err := NewRequest(ctx, method, e.URL, e.Token, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json, text/event-stream")
	if method == http.MethodGet {
		request.Header.Set("Accept", "text/event-stream")
	}
	return request, nil
}
