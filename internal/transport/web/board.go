// Package web is the board: pages for people, rendered on the server.
//
// A page reads, and a form writes, only through the catalog of operations, so
// the board can show and do nothing that the API would refuse. Every link is
// relative to a <base> that holds the server's sub-path and the team, if any.
package web

import (
	"bytes"
	"context"
	"html/template"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/jonboulle/clockwork"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/switchboard/switchboard/internal/account/sso"
	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/internal/platform/door"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/platform/upload"
)

// teamPrefix begins the path of every page of a team. Its slug follows.
const teamPrefix = "/t/"

// policy allows no inline script or style, so markup that slipped through
// could not run. It leaves out form-action, which would also bind the redirect
// that ends an OAuth consent.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
	"base-uri 'self'; frame-ancestors 'none'"

// Config is what a Board is made of.
type Config struct {
	Parts   op.Parts
	Ops     []*op.Op
	Door    *door.Door
	Uploads upload.Reader
	Clock   clockwork.Clock
	Log     *slog.Logger
	Metrics prometheus.Registerer
	BaseURL string
	// SSO is nil without single sign-on.
	SSO *sso.Provider
}

// Board serves every path that is no other transport's.
type Board struct {
	Config
	base      *url.URL
	ops       map[string]*op.Op
	mux       *http.ServeMux
	crossSite *http.CrossOriginProtection
	templates func() map[string]func() *template.Template

	pageSeconds *prometheus.HistogramVec
	openStreams prometheus.Gauge

	// life ends at a shutdown, and every live stream with it.
	life context.Context
	end  context.CancelFunc
	// streams counts each person's live streams, in an *atomic.Int32.
	streams sync.Map
}

// New returns a Board. Call Close before the HTTP server shuts down.
func New(c Config) (*Board, error) {
	b := &Board{
		Config: c, ops: map[string]*op.Op{}, mux: http.NewServeMux(), crossSite: http.NewCrossOriginProtection(),
		pageSeconds: promauto.With(c.Metrics).NewHistogramVec(prometheus.HistogramOpts{
			Name: "switchboard_board_page_seconds", Help: "The time that the board's pages took.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 7),
		}, []string{"page"}),
		openStreams: promauto.With(c.Metrics).NewGauge(prometheus.GaugeOpts{
			Name: "switchboard_board_streams", Help: "Pages that are being kept up to date by this replica.",
		}),
	}
	b.life, b.end = context.WithCancel(context.Background())
	var err error
	if b.base, err = url.Parse(c.BaseURL); err != nil {
		return nil, err
	}
	for _, o := range c.Ops {
		for _, choice := range o.Choices {
			b.ops[choice.Name] = choice
		}
		b.ops[o.Name] = o
	}
	b.templates = sync.OnceValue(b.parseTemplates) // many servers never show a page
	b.routes()
	// A proxy may pass on another Host than the browser sent.
	return b, b.crossSite.AddTrustedOrigin(b.base.Scheme + "://" + b.base.Host)
}

// ServeHTTP takes a clean path without the base URL's.
func (b *Board) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", policy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin") // with no-referrer, a form's Origin would be null
	h.Set("Cache-Control", "no-store")
	v := &visit{Request: r, w: w, board: b}
	if rest, ok := strings.CutPrefix(r.URL.Path, teamPrefix); ok {
		v.teamKey, rest, _ = strings.Cut(rest, "/")
		r.URL.Path = "/" + rest
	}
	if b.crossSite.Check(r) != nil {
		v.refuse(fault.New(fault.Forbidden, "this form came from another site, or the board was opened at another address than %s", b.BaseURL))
		return
	}
	b.mux.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), visitKey{}, v)))
}

// Serves reports whether a clean path is one of the board's, for the method.
func (b *Board) Serves(method, path string) bool {
	_, pattern := b.mux.Handler(&http.Request{Method: method, URL: &url.URL{Path: path}})
	return pattern != "/" || strings.HasPrefix(path, teamPrefix)
}

type visitKey struct{}

// open serves a pattern to anyone.
func (b *Board) open(pattern string, serve func(*visit) error) {
	b.mux.HandleFunc(pattern, func(_ http.ResponseWriter, r *http.Request) {
		v := r.Context().Value(visitKey{}).(*visit)
		v.Request = r
		if err := serve(v); err != nil {
			if r.PathValue("token") != "" { // a sign-in link or an invitation
				b.Door.Refused(r)
			}
			v.refuse(err)
		}
	})
}

// private serves a pattern to a person who is signed in, and in the path's team.
// The fields of a POST are then in PostForm.
func (b *Board) private(pattern string, serve func(*visit) error) {
	b.open(pattern, func(v *visit) error {
		if err := v.identify(); err != nil {
			return err
		}
		if err := b.Door.Admit(v.w, v.Request, v.Person.ID); err != nil {
			return err
		}
		v.out = b.Uploads.Answer(v.w, v.Person.ID)
		v.w = v.out
		defer v.out.Close()
		if err := v.answer(serve); err != nil {
			v.refuse(err)
		}
		v.out.Send()
		return nil
	})
}

// answer calls serve within the person's part of the budget.
func (v *visit) answer(serve func(*visit) error) error {
	if v.Method != http.MethodPost {
		if err := v.out.BeginRead(v.Context()); err != nil {
			return err
		}
		return serve(v)
	}
	body, err := v.board.Uploads.ReadInput(v.Context(), v.Person.ID, v.Request)
	if fault.Is(err, fault.Unavailable) {
		return err
	} else if err != nil {
		return errBadForm
	}
	defer body.Release()
	defer func() { v.Body, v.Form, v.PostForm = nil, nil, nil }() // they must not outlast their share
	if err := v.readForm(io.NopCloser(bytes.NewReader(body.Plain))); err != nil {
		return err
	}
	return serve(v)
}

// page serves a live page, at its address under the team that it belongs to.
func (b *Board) page(pattern string, build func(*visit) page) {
	b.private("GET "+pattern, func(v *visit) error {
		query := v.URL.Query()
		for name, values := range query {
			if len(slices.Compact(slices.Clone(values))) > 1 {
				return fault.Invalid(text.Line(name, 64), "is given twice, with different values")
			}
		}
		if query.Has("team") { // as a team's alerts write it
			v.teamKey = query.Get("team")
			query.Del("team")
			v.URL.RawQuery = query.Encode()
			return v.redirect(v.Here())
		}
		if v.findTeam() || v.findHome() {
			return v.redirect(v.Here())
		}
		return v.showLive(pattern, build)
	})
}
