package interop

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

const formType = "application/x-www-form-urlencoded"

// inbox is a webhook on a server of its own, and the agent that it feeds.
type inbox struct {
	t           *testing.T
	endpoint    testbed.Endpoint
	agent       testbed.Agent
	url, secret string
}

// open starts a server whose clock stands at now. An empty secret is minted.
// What is tested here does not depend on the database, so it is always SQLite.
func open(t *testing.T, source, secret string, now time.Time) inbox {
	t.Helper()
	bed := testbed.New(t, dbtest.SQLite(t))
	bed.Clock = clockwork.NewFakeClockAt(now)
	endpoint := bed.Start(testbed.Settings{"WEBHOOK_RATE_RPS": "0", "MCP_RATE_RPS": "0"}).Owner().Vend()
	agent := endpoint.Connect()
	args := testbed.J{"source_type": source, "trusted_actors": testbed.J{"allow_all": true}}
	if secret != "" {
		args["signing_secret"] = secret
	}
	made := agent.Call("create_webhook", args).OK()
	if secret == "" {
		secret = made.Str("signing_secret")
	}
	return inbox{t, endpoint, agent, made.Str("ingest_url"), secret}
}

// delivery is one request. Its headers are names and values in turn.
type delivery struct {
	body    string
	headers []string
}

func (in inbox) send(d delivery) testbed.Answer {
	return testbed.Send(in.t, http.MethodPost, in.url, d.body, d.headers...)
}

// todo sends d and returns the todo that it made.
func (in inbox) todo(d delivery) testbed.Answer {
	in.t.Helper()
	return in.agent.Call("get_todo", testbed.J{"id": in.send(d).OK().Str("todos.0.id")}).OK()
}

// request is d as a library's verifier takes it.
func (d delivery) request() *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader([]byte(d.body)))
	r.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(d.headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	return r
}

func (d delivery) with(headers ...string) delivery {
	return delivery{d.body, slices.Concat(d.headers, headers)}
}

func hmacOf(secret, message string) []byte {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(message))
	return mac.Sum(nil)
}

// npmDir returns the folder that the packages in package.json are installed in.
func npmDir(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("INTEROP_NPM_DIR")
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); dir == "" || err != nil {
		dbtest.Lacks(t, "the packages in package.json, in the folder that INTEROP_NPM_DIR names")
	}
	return dir
}
