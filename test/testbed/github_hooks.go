package testbed

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"

	"github.com/tidwall/gjson"
)

// GitHubHooks stands in for GitHub's API for one hook of acme/api. Hold the lock to use its fields.
type GitHubHooks struct {
	sync.Mutex
	URL string
	// Hook is the last body that created or changed it, or empty if there is none.
	Hook gjson.Result
	// Target is the server that the hook's URL leads to. With none, deliveries fail.
	Target string
	// Intercept may answer a call in its place. serve does what GitHub would.
	Intercept func(w http.ResponseWriter, r *http.Request, serve http.Handler)
	Calls     int
	// Asked is the GUID of each redelivery.
	Asked []string

	bed    *Bed
	rows   []J
	bodies map[string][]byte
}

// NewGitHubHooks listens on loopback until the test ends.
func NewGitHubHooks(b *Bed, token string) *GitHubHooks {
	g, mux := &GitHubHooks{bed: b, bodies: map[string][]byte{}}, http.NewServeMux()
	const hooks = " /api/v3/repos/acme/api/hooks"
	route := func(pattern string, status int, answer func(http.Header, *http.Request) any) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			body := answer(w.Header(), r)
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(body)
		})
	}
	store := func(_ http.Header, r *http.Request) any {
		body, _ := io.ReadAll(r.Body)
		g.Hook = gjson.ParseBytes(body)
		return g.shown()[0]
	}
	route("POST"+hooks, http.StatusCreated, store)
	route("PATCH"+hooks+"/7", http.StatusOK, store)
	route("GET"+hooks, http.StatusOK, func(http.Header, *http.Request) any { return g.shown() })
	route("DELETE"+hooks+"/7", http.StatusNoContent, func(http.Header, *http.Request) any { g.Hook = gjson.Result{}; return nil })
	route("GET"+hooks+"/7/deliveries", http.StatusOK, g.page)
	route("POST"+hooks+"/7/deliveries/{id}/attempts", http.StatusAccepted, func(_ http.Header, r *http.Request) any {
		id, _ := strconv.Atoi(r.PathValue("id"))
		guid := fmt.Sprint(g.rows[id-1]["guid"])
		g.Asked = append(g.Asked, guid)
		g.deliver(guid, true)
		return J{}
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.Lock()
		defer g.Unlock()
		g.Calls++
		switch {
		case r.Header.Get("Authorization") != "Bearer "+token:
			http.Error(w, `{"message":"Bad credentials"}`, http.StatusUnauthorized)
		case g.Intercept != nil:
			g.Intercept(w, r, mux)
		default:
			mux.ServeHTTP(w, r)
		}
	}))
	b.T.Cleanup(server.Close)
	g.URL = server.URL
	return g
}

func (g *GitHubHooks) shown() []J {
	if !g.Hook.Exists() {
		return []J{}
	}
	return []J{{"id": 7, "name": "web", "active": g.Hook.Get("active").Bool(), "events": g.Hook.Get("events").Value(),
		"config": J{"url": g.Hook.Get("config.url").Str, "content_type": "json", "secret": "********"}}}
}

// page lists the newest first, and repeats each page's last row on the next.
func (g *GitHubHooks) page(h http.Header, r *http.Request) any {
	end, err := strconv.Atoi(r.FormValue("cursor"))
	if err != nil {
		end = len(g.rows)
	}
	start := max(end-100, 0)
	if start > 0 {
		h.Set("Link", fmt.Sprintf(`<%s/api/v3/repositories/1/hooks/7/deliveries?per_page=100&cursor=%d>; rel="next"`, g.URL, start+1))
	}
	page := append([]J{}, g.rows[start:end]...)
	slices.Reverse(page)
	return page
}

// Happen delivers a pull_request event once, and returns the status, or 0 for no answer.
func (g *GitHubHooks) Happen(guid string, payload J) int {
	g.Lock()
	defer g.Unlock()
	g.bodies[guid] = Bytes(payload, false)
	return g.deliver(guid, false)
}

func (g *GitHubHooks) deliver(guid string, again bool) (status int) {
	if g.Target != "" {
		_, id, _ := bytes.Cut([]byte(g.Hook.Get("config.url").Str), []byte("/in/"))
		headers := append(GitHub(g.Hook.Get("config.secret").Str, "pull_request", g.bodies[guid]), "X-GitHub-Delivery", guid)
		status = Send(g.bed.T, http.MethodPost, g.Target+"/in/"+string(id), g.bodies[guid], headers...).Status
	}
	g.rows = append(g.rows, J{"id": len(g.rows) + 1, "guid": guid, "delivered_at": g.bed.Clock.Now(), "redelivery": again, "status_code": status, "event": "pull_request"})
	return status
}
