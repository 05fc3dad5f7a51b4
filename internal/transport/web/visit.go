package web

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/account/session"
	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/flight"
)

// visit is one request to the board. Templates see its exported parts.
type visit struct {
	*http.Request
	w     http.ResponseWriter
	board *Board
	// out is w, once a private page knows whose it is.
	out *flight.Answer
	// teamKey is from the path, and empty for the person's own pages.
	teamKey string
	// failed is the first error of a read, until a page reports it.
	failed error

	// These are set once the visitor is identified.
	Session session.Session
	Person  owner.Owner
	Teams   []owner.Team
	// Team is nil on the person's own pages.
	Team *owner.Team
	// Streams is set if the page can be had as a live stream.
	Streams bool
}

// identify reads the database each time, so a revoked session or a removed
// member ends at the next request.
func (v *visit) identify() (err error) {
	ctx, parts := v.Context(), v.board.Parts
	token := v.cookie(sessionCookie)
	err = v.board.Door.Check(v.Request, "session "+token, func() error {
		v.Session, err = parts.Sessions.Authenticate(ctx, token)
		return err
	})
	if err != nil {
		return err
	}
	if v.Person, err = parts.Owners.Get(ctx, v.Session.PersonID, struct{}{}); err != nil {
		return err
	}
	teams, err := parts.Owners.Teams(ctx, v.Person.ID, struct{}{})
	v.Teams, v.Team = teams.Teams, nil
	if err != nil || v.teamKey == "" {
		return err
	}
	// By slug alone, or a team could be named so as to answer at another's address.
	i := slices.IndexFunc(v.Teams, func(t owner.Team) bool { return t.Slug == v.teamKey })
	if i < 0 {
		v.teamKey = ""
		return fault.Missing("team")
	}
	v.Team = &v.Teams[i]
	return nil
}

// findTeam moves a visit to a person's own page into their team, if that owns what the page is about.
func (v *visit) findTeam() bool {
	key := cmp.Or(v.PathValue("id"), v.PathValue("slug"), v.Query("endpoint"))
	if v.Team != nil || len(v.Teams) == 0 || key == "" {
		return false
	}
	found, _ := call[owner.TeamList](v, "list_teams", owner.TeamsInput{Owning: key}) // the page itself will meet any failure
	if len(found.Teams) != 1 {
		return false
	}
	v.teamKey = found.Teams[0].Slug
	return true
}

// run calls an operation for the person, or for the team whose page this is.
func (v *visit) run(ctx context.Context, o *op.Op, args op.Args) ([]byte, error) {
	if v.Team != nil && o.Role != "" {
		args.Set("team", v.Team.ID)
	}
	return o.Call(ctx, access.AsProven(session.Proof{PersonID: v.Person.ID, KeyID: v.Session.KeyID}), args)
}

// call is run with the operation's own input and result types.
func call[Out any](v *visit, operation string, in any) (out Out, err error) {
	data, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	args, err := op.ParseArgs(data)
	if err != nil {
		return out, err
	}
	if data, err = v.run(v.Context(), v.board.ops[operation], args); err != nil {
		return out, err
	}
	return out, jsonv1.Unmarshal(data, &out) // several times as fast as encoding/json with a payload
}

// read is call for what a page shows. After a failure it calls nothing more and
// returns zero values, and rendering the page gives that error instead.
func read[Out any](v *visit, operation string, in any) (out Out) {
	if v.failed == nil {
		out, v.failed = call[Out](v, operation, in)
	}
	return out
}

// fail keeps an error for the page to report, unless there was one before.
func (v *visit) fail(err error) { v.failed = cmp.Or(v.failed, err) }

// Can reports whether the visitor's role allows an operation, so that a page
// need not offer what would be refused.
func (v *visit) Can(operation string) bool {
	role := v.board.ops[operation].Role
	return v.Team == nil || role == "" || v.Team.Role.Covers(role)
}

// Root is the path of the person's own overview.
func (v *visit) Root() string { return v.board.base.EscapedPath() + "/" }

// Base is what the page's links are relative to: Root, or the team's overview.
func (v *visit) Base() string {
	if v.teamKey == "" {
		return v.Root()
	}
	return v.board.base.EscapedPath() + teamPrefix + url.PathEscape(v.teamKey) + "/"
}

// Here is this page's path and query, with each pair of a name and a value set
// in the query. An empty value takes its name out. Any change starts at the first page.
func (v *visit) Here(pairs ...string) string {
	query := v.URL.Query()
	if len(pairs) > 0 {
		query.Del("cursor")
	}
	for i := 0; i+1 < len(pairs); i += 2 {
		query.Del(pairs[i])
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	here := v.Base() + strings.TrimPrefix(v.URL.EscapedPath(), "/")
	if len(query) > 0 {
		here += "?" + query.Encode()
	}
	return here
}

// Query returns one parameter of the page's URL.
func (v *visit) Query(name string) string { return strings.TrimSpace(v.URL.Query().Get(name)) }

// scripted reports whether the page's script sent the form.
func (v *visit) scripted() bool { return v.Header.Get("Board-Script") != "" }

// redirect leaves it to the script to go there, or the page would be loaded twice.
func (v *visit) redirect(path string) error {
	if v.scripted() {
		v.w.Header().Set("Board-Location", path)
		v.w.WriteHeader(http.StatusOK)
		return nil
	}
	v.w.Header().Set("Location", path)
	v.w.WriteHeader(http.StatusSeeOther)
	return nil
}

// onBoard returns path if it leads to one of this board's pages, and else otherwise.
func (v *visit) onBoard(path, otherwise string) string {
	route, _, _ := strings.Cut(strings.ToLower(path), "?")
	climbs := strings.Contains(strings.ReplaceAll(route, "%2e", "."), "/..") // out of the sub-path, to another program on this host
	if climbs || !strings.HasPrefix(path, v.Root()) || strings.HasPrefix(path, "//") || strings.ContainsFunc(path, func(r rune) bool { return r <= ' ' || r == '\\' }) {
		return otherwise
	}
	return path
}

// refuse answers with an error's page. One who is signed out is sent to sign
// in, and brought back afterwards.
func (v *visit) refuse(err error) {
	e := fault.Public(v.board.Log, "board", err)
	v.w.Header().Set("Board-Refused", "1") // by which the script tells this from a success, and from a proxy's answer
	if e.Code == fault.Unauthorized && v.Method == http.MethodGet && !v.asksForStream() {
		_ = v.redirect(v.Toward("signin", v.Here()))
		return
	}
	if e.Code == fault.Unauthorized && v.scripted() {
		_ = v.redirect(v.Came()) // back to the form's page, which leads to the sign-in
		return
	}
	status := e.Status()
	if v.scripted() && status < http.StatusInternalServerError {
		status = http.StatusOK // a mistyped field is no error for the browser's console
	}
	if err := v.show(status, page{Template: "problem", Title: http.StatusText(e.Status()), Data: e}); err != nil {
		fault.Public(v.board.Log, "board", err).Write(v.w)
	}
}
