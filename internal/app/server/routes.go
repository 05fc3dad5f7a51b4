package server

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/switchboard/switchboard/internal/account/oauth"
	"github.com/switchboard/switchboard/internal/app/doctor/probe"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/limit"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/transport/api"
	"github.com/switchboard/switchboard/internal/transport/mcp"
	"github.com/switchboard/switchboard/internal/transport/web"
)

// routes returns the handler of every path. It never redirects, since senders do
// not follow, or follow with a GET. A trailing or doubled slash, or white space that
// was pasted with the URL, is served as if it were not there. The base URL's path
// may be there or not, since proxies differ on whether they strip it.
func (s *Server) routes(metrics Registry) (http.Handler, error) {
	ops := op.Catalog(s.parts)
	uploads := s.parts.Intake.Uploads
	agents := mcp.New(ops, mcp.Config{
		Endpoints: s.parts.Endpoints, OAuth: s.parts.OAuth, Doorbells: s.parts.Doorbells, Hooks: s.parts.Hooks, Door: s.door, Uploads: uploads,
		Rate: limit.New(s.config.MCPRate, "SWITCHBOARD_MCP_RATE_RPS"), Clock: s.opts.Clock, Log: s.opts.Log,
	})
	base, err := url.Parse(s.BaseURL)
	if err != nil {
		return nil, err
	}
	s.board, err = web.New(web.Config{
		Parts: s.parts, Ops: ops, Door: s.door, Uploads: uploads, Clock: s.opts.Clock, Log: s.opts.Log, Metrics: metrics, BaseURL: s.BaseURL, SSO: s.sso,
	})
	if err != nil {
		return nil, err
	}
	owners := api.New(ops, s.parts.Owners, s.door, uploads, s.BaseURL, s.opts.Log)
	scrape := s.guardMetrics(promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))

	handlerFor := func(method, path string) http.Handler {
		switch {
		case path == probe.Path:
			return s.probes
		case strings.HasPrefix(path, webhook.Path):
			return s.parts.Intake
		case mcp.Serves(path):
			return agents
		case oauth.Serves(path):
			return s.parts.OAuth
		case strings.HasPrefix(path, api.Path):
			return owners
		case path == "/healthz":
			return http.HandlerFunc(s.health)
		case path == "/metrics":
			return scrape
		case s.board.Serves(method, path):
			return s.board
		}
		return nil
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Cleaning would turn an id that holds a slash into the way to another route.
		if strings.Contains(strings.ToUpper(r.URL.RawPath), "%2F") {
			fault.New(fault.NotFound, "no id or slug holds a slash").Write(w)
			return
		}
		likely, other := readings(r, base.Path)
		// An emptied database would answer 404, which senders take as final.
		if s.lost.Load() && likely != "/healthz" && likely != "/metrics" {
			refuseAsLost(w)
			return
		}
		r.URL.RawPath = ""
		for _, reading := range []string{likely, other} {
			r.URL.Path = reading
			if handler := handlerFor(r.Method, r.URL.Path); handler != nil {
				handler.ServeHTTP(w, r)
				return
			}
		}
		r.URL.Path = likely
		s.board.ServeHTTP(w, r)
	}), nil
}

// readings returns a request's clean path without the base URL's, and with it.
// A base path may be one of our own, such as /mcp or /events, so what looks like
// it may be the start of a route, behind a proxy that stripped the real one.
func readings(r *http.Request, basePath string) (likely, other string) {
	asked := strings.TrimSpace(r.URL.Path)
	clean := path.Clean(asked)
	rest, ok := strings.CutPrefix(clean+"/", basePath+"/")
	switch {
	case !ok:
		return clean, clean
	case asked == basePath && (basePath != mcp.Path || !strings.Contains(r.Header.Get("Accept"), "text/html")):
		// Links to the first page end in a slash, and only a browser wants it at /mcp.
		return clean, "/"
	}
	return path.Clean("/" + rest), clean
}

func (s *Server) guardMetrics(next http.Handler) http.Handler {
	want := secret.Hash(s.config.MetricsToken)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case s.config.MetricsToken == "":
			fault.New(fault.NotFound, "metrics are closed; the operator opens them with SWITCHBOARD_METRICS_TOKEN").Write(w)
		case subtle.ConstantTimeCompare(secret.Hash(secret.Bearer(r)), want) != 1:
			fault.New(fault.Unauthorized, "send the metrics token as \"Authorization: Bearer …\"").Write(w)
		default:
			if err := s.door.Admit(w, r, ""); err != nil {
				fault.Public(s.opts.Log, "metrics", err).Write(w)
				return
			}
			next.ServeHTTP(w, r)
		}
	})
}
