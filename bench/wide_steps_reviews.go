package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"
)

const (
	someCommit = `{"sha":"1111111111111111111111111111111111111111"}`
	openedPull = `{"action":"opened","sender":{"login":"octocat"},"repository":{"id":1,"full_name":"acme/reviewed"},` +
		`"pull_request":{"number":7,"title":"Work $n","user":{"login":"octocat"},"base":` + someCommit + `,"head":` + someCommit + `}}`
)

var reviewSteps = []step{
	{op: "create_connection", args: `"name":"review$n","kind":"github","account_key":"$service/review","secret":"token"`, quiet: true},
	{op: "create_webhook", args: own + `,"source_type":"github","target_queue":"live","trusted_actors":{"logins":["octocat"]},` +
		`"forge":{"connection":"review$n","repo":"acme/reviewed"}`, keep: "webhook pulls=ingest_url", quiet: true},
	{http: "POST $pulls", args: openedPull, event: "pull_request", quiet: true},
	{op: "claim_next", args: live, keep: "todo=todo.id lease=lease_token", shows: "acme/reviewed", quiet: true},
	{op: "read_diff", args: theTodo, cli: "todo diff $todo", shows: "+line"},
	{op: "reply", args: leased + `,"body":"Fine."`, cli: "todo reply $todo --lease-token $lease --body Fine.", shows: "example.com"},
	{op: "complete", args: leased, quiet: true},
	{op: "delete_webhook", args: theWebhook, quiet: true},
	{op: "delete_connection", args: `"name":"review$n"`, quiet: true},
}

// reviewForge stands in for GitHub in those steps. It keeps the secret of the last webhook that was made at it.
type reviewForge struct{ secret atomic.Value }

func (f *reviewForge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if secret := gjson.GetBytes(body, "config.secret"); secret.Exists() {
		f.secret.Store(secret.Str)
	}
	answer := `{"id":1,"active":true,"html_url":"https://example.com/comment"}`
	switch {
	case strings.Contains(r.URL.Path, "/compare/"):
		answer = strings.Repeat("+line\n", 2000)
	case r.Method == http.MethodGet && (strings.HasSuffix(r.URL.Path, "/hooks") || strings.HasSuffix(r.URL.Path, "/deliveries")):
		answer = "[]"
	}
	_, _ = io.WriteString(w, answer)
}

// sign returns the headers of a delivery to that webhook.
func (f *reviewForge) sign(event, body string) []string {
	secret, _ := f.secret.Load().(string)
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return []string{"Content-Type", "application/json", "X-GitHub-Event", event, "X-Hub-Signature-256", "sha256=" + hex.EncodeToString(mac.Sum(nil))}
}
