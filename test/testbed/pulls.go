package testbed

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/platform/db"
)

// What Pulls knows: the repository acme/api, its token's user, and two commits.
const (
	RepoID     = 4200
	TokenUser  = 77
	BaseCommit = "1111111111111111111111111111111111111111"
	HeadCommit = "2222222222222222222222222222222222222222"
)

// Pulls stands in for the part of GitHub's API that read_diff and reply call.
type Pulls struct {
	URL string

	mu       sync.Mutex
	head     string
	diffs    map[string]string
	comments []J
	calls    []string
	written  func(comment J) (answer bool)
}

// NewPulls starts one whose pull request is at HeadCommit.
func NewPulls(t testing.TB) *Pulls {
	p, routes := &Pulls{}, http.NewServeMux()
	p.Push(HeadCommit, "diff --git a/a b/a\n")
	handle := func(route string, answer func(*http.Request) any) {
		routes.HandleFunc(strings.Replace(route, " ", " /api/v3", 1), func(w http.ResponseWriter, r *http.Request) {
			p.mu.Lock()
			body, written := answer(r), p.written
			p.mu.Unlock()
			if body == nil {
				http.NotFound(w, r)
			} else if r.Method != http.MethodGet && written != nil && !written(body.(J)) {
				panic(http.ErrAbortHandler)
			} else {
				_, _ = w.Write(Bytes(body, false))
			}
		})
	}
	handle("GET /user", func(*http.Request) any { return J{"id": TokenUser} })
	handle("GET /repos/acme/api", func(*http.Request) any { return J{"id": RepoID} })
	handle("GET /repos/acme/api/pulls/7", func(*http.Request) any { return J{"base": J{"sha": BaseCommit}, "head": J{"sha": p.head}} })
	handle("GET /repos/acme/api/compare/{span}", func(r *http.Request) any {
		if found, ok := p.diffs[r.PathValue("span")]; ok && r.Header.Get("Accept") == "application/vnd.github.diff" {
			return found
		}
		return nil
	})
	handle("GET /repos/acme/api/issues/7/comments", func(r *http.Request) any {
		page, _ := strconv.Atoi(r.FormValue("page"))
		return p.comments[min(100*(page-1), len(p.comments)):min(100*page, len(p.comments))]
	})
	handle("POST /repos/acme/api/issues/7/comments", func(r *http.Request) any { return p.add(TokenUser, bodyOf(r)) })
	handle("PATCH /repos/acme/api/issues/comments/{id}", func(r *http.Request) any {
		for i, c := range p.comments {
			if fmt.Sprint(c["id"]) == r.PathValue("id") {
				p.comments[i] = With(c, J{"body": bodyOf(r)})
				return p.comments[i]
			}
		}
		return nil
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		p.calls = append(p.calls, r.Method+" "+r.URL.Path)
		p.mu.Unlock()
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

func bodyOf(r *http.Request) string {
	data, _ := io.ReadAll(r.Body)
	return gjson.GetBytes(data, "body").Str
}

func (p *Pulls) add(userID int, body string) J {
	id := 1000*len(p.calls) + len(p.comments)
	p.comments = append(p.comments, J{"id": id, "body": body, "user": J{"id": userID, "login": "octocat"}, "html_url": fmt.Sprint("https://example.com/comment/", id)})
	return p.comments[len(p.comments)-1]
}

// Push moves the pull request to a commit with the given diff.
func (p *Pulls) Push(commit, content string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.head, p.diffs = commit, With(p.diffs, map[string]string{BaseCommit + "..." + commit: content})
}

// Comments returns those on the pull request.
func (p *Pulls) Comments() []J {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.comments)
}

// SetComments replaces them.
func (p *Pulls) SetComments(comments ...J) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.comments = append([]J{}, comments...)
}

// Calls counts the requests whose method and path hold the words.
func (p *Pulls) Calls(words string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(p.calls), func(call string) bool { return !strings.Contains(call, words) }))
}

// OnWrite has f called once a comment is stored. If it returns false, the connection breaks with no answer.
func (p *Pulls) OnWrite(f func(comment J) (answer bool)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.written = f
}

// Link gives the endpoint a GitHub webhook whose link, to a repository or an organization, is put straight into the database.
func (p *Pulls) Link(bed *Bed, e Endpoint, repo string) (webhook Answer) {
	e.Owner.T.Helper()
	name := e.Owner.Do("POST /connections", J{"name": "github-" + e.Slug, "kind": "github", "account_key": p.URL, "secret": "forge-token"}).OK().Str("name")
	webhook = e.Owner.Do("POST /endpoints/"+e.Slug+"/webhooks", J{"source_type": "github", "target_queue": "inbox", "trusted_actors": J{"logins": []string{"octocat"}}}).OK()
	err := cmp.Or(bed, e.Owner.bed).DB.Tx(e.Owner.T.Context(), func(tx *db.Tx) error {
		tx.Exec(`UPDATE webhooks SET forge = $2 WHERE id = $1`, webhook.Str("id"), string(Bytes(J{"connection": name, "repo": repo}, true)))
		return nil
	})
	if err != nil {
		e.Owner.T.Fatal(err)
	}
	return webhook
}

// Opened is the payload of the opening of the pull request, with more laid over it.
func Opened(more ...J) J {
	user := J{"login": "octocat"}
	return With(J{
		"action": "opened", "sender": user, "repository": J{"id": RepoID, "full_name": "acme/api"},
		"pull_request": J{"number": 7, "title": "Add a", "user": user, "base": J{"sha": BaseCommit}, "head": J{"sha": HeadCommit}},
	}, more...)
}

// Deliver signs a payload as GitHub does, and sends it to the webhook that a is.
func (a Answer) Deliver(kind string, payload J) Answer {
	body := Bytes(payload, true)
	return Send(a.t, http.MethodPost, a.Str("ingest_url"), body, GitHub(a.Str("signing_secret"), kind, body)...).OK()
}
