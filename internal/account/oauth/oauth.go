// Package oauth lets an MCP client that cannot be given an endpoint's token get one
// of its own, with a person's consent. It is the authorization server and the
// resource's side of it, for public clients, the code flow with PKCE, and nothing else.
//
// Nothing is stored until a person who is signed in allows a client, and nothing
// is kept in memory, so any replica can serve any step.
//
// The checks are our own. The MCP SDK has no authorization server, and its
// middleware is made for one fixed resource, where here each endpoint is one.
// fosite would replace only token.go and consent.go, for about 80 modules, and leave
// registration, metadata documents, discovery and storage on two databases to us.
package oauth

import (
	"log/slog"
	"net/url"
	"strings"

	"github.com/jonboulle/clockwork"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/limit"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// Config is what a Provider is made of.
type Config struct {
	DB        *db.DB
	Clock     clockwork.Clock
	Log       *slog.Logger
	Metrics   prometheus.Registerer
	Box       *secret.Box
	Client    *egress.Client
	Owners    *owner.Owners
	Endpoints *endpoint.Endpoints
	// BaseURL is the issuer.
	BaseURL string
}

// Provider is the authorization server of one instance.
type Provider struct {
	Config
	basePath string
	fetches  *limit.Rate
	steps    *prometheus.CounterVec
}

// New returns a Provider whose grants end with their endpoint, or its token.
func New(c Config) *Provider {
	base, _ := url.Parse(c.BaseURL) // BASE_URL was checked at the start
	return &Provider{
		Config: c, basePath: base.Path, fetches: limit.New(1, ""),
		steps: promauto.With(c.Metrics).NewCounterVec(prometheus.CounterOpts{
			Name: "switchboard_oauth_steps_total", Help: "Steps of OAuth clients, by what came of them.",
		}, []string{"step", "outcome"}),
	}
}

// DisconnectAll ends the access of every client of an endpoint.
func DisconnectAll(tx *db.Tx, endpointID string) {
	tx.Exec(`DELETE FROM oauth_grants WHERE endpoint_id = $1`, endpointID)
}

// mcpPath is an MCP URL's path, with a slug or without, as people type it.
var mcpPath = text.Pattern(`^/mcp(?:/([A-Za-z0-9-]{1,64}))?/?$`)

// audience returns the slug that the resource parameter names. It is empty if
// there is no resource, as from clients of 2025-03-26, or if that has no slug.
func (p *Provider) audience(params url.Values) (slug string, refused *Refusal) {
	resource := strings.TrimSpace(params.Get("resource"))
	if resource == "" {
		return "", nil
	}
	path, ours := strings.CutPrefix(comparableURL(resource), comparableURL(p.BaseURL))
	match := mcpPath().FindStringSubmatch(path)
	if !ours || match == nil {
		return "", &Refusal{invalidTarget, "resource must be " + p.BaseURL + "/mcp, or an endpoint's MCP URL under that"}
	}
	return strings.ToLower(match[1]), nil
}

// comparableURL undoes what URL libraries differ on: the host's letter case, and a default port.
func comparableURL(raw string) string {
	u, err := url.Parse(raw)
	if err != nil {
		return ""
	}
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	return u.String()
}
