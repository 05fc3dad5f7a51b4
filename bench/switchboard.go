package main

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
)

const highestSubjectCap = 10_000

// switchboard returns the settings for a server at the site, and where it keeps
// todos. The rate limits are off, as they would cap the load, the metrics are
// open, and hooks may call this machine.
func (at site) switchboard() (settings []string, stored *table) {
	dataDir := filepath.Join(at.dir, "data")
	settings = []string{
		"SWITCHBOARD_ADDR=" + at.addr,
		"SWITCHBOARD_DATA_DIR=" + dataDir,
		"SWITCHBOARD_WEBHOOK_RATE_RPS=0",
		"SWITCHBOARD_MCP_RATE_RPS=0",
		"SWITCHBOARD_SINK_MAX_PER_HOUR=" + strconv.Itoa(sinkBudget),
		"SWITCHBOARD_PUSH_ALLOW_HTTP=true",
		"SWITCHBOARD_NOTIFY_HOOK_ALLOW_CIDRS=127.0.0.1/32",
		"SWITCHBOARD_METRICS_TOKEN=" + metricsToken,
	}
	stored = sqliteTable(filepath.Join(dataDir, "switchboard.db"), "todos")
	if at.databaseURL != "" {
		settings = append(settings,
			"SWITCHBOARD_DATABASE_URL="+at.databaseURL,
			"SWITCHBOARD_SECRET_ENCRYPTION_KEY="+strings.Repeat("0123456789abcdef", 4))
		stored = postgresTable(at.databaseURL, "todos")
	}
	return settings, stored
}

func (b *bench) serve(ctx context.Context, at site, more ...string) (*process, error) {
	settings, _ := at.switchboard()
	settings = append(settings, more...)
	cmd := command(ctx, settings, b.switchboardBinary, "serve")
	if at.cgroup != "" { // it joins before it starts, so that all its memory counts
		cmd = command(ctx, settings, "sh", "-c", `echo $$ >"$0/cgroup.procs" && exec "$1" serve`, at.cgroup, b.switchboardBinary)
	}
	return startProcess(ctx, cmd, at.addr, at.dir)
}

func (b *bench) whileServing(ctx context.Context, at site, use func() error) error {
	p, err := b.serve(ctx, at)
	if err != nil {
		return err
	}
	return p.end(use())
}

// startSwitchboard runs the real binary and sets it up as a user would.
func (b *bench) startSwitchboard(ctx context.Context, at site, p plan) (*server, error) {
	settings, stored := at.switchboard()
	running, err := b.serve(ctx, at)
	if err != nil {
		return nil, err
	}
	srv := &server{process: running, site: at, stored: stored, done: "state = 'done'", api: operatorAPI{addr: at.addr}}
	if srv.api.key, err = b.addUser(ctx, settings, "bench"); err != nil {
		return nil, srv.abort(err)
	}
	queue := cmp.Or(p.queue, "inbox")
	paths := make([]string, p.endpoints)
	srv.endpoints = make([]vended, p.endpoints)
	for i := range paths {
		e := &srv.endpoints[i]
		err := srv.api.call(ctx, http.MethodPost, "/endpoints", map[string]any{"name": fmt.Sprint("e", i), "queues": []string{queue}}, e)
		if err == nil && p.manyClaims && e.SubjectCap > 0 {
			err = srv.api.call(ctx, http.MethodPatch, "/endpoints/"+e.Slug, map[string]any{"max_subject_claims_per_hour": highestSubjectCap}, e)
		}
		if err == nil {
			paths[i], err = srv.api.createWebhook(ctx, e.Slug, queue, p.corpus.logins, p.rules)
		}
		if err == nil && p.receiver != "" {
			err = srv.api.call(ctx, http.MethodPost, "/endpoints/"+e.Slug+"/hooks", map[string]any{"url": fmt.Sprint(p.receiver, "/", i)}, &struct{}{})
		}
		if err != nil {
			return nil, srv.abort(err)
		}
	}
	srv.deliveries = newDeliveries(at.addr, paths, p.corpus)
	return srv, nil
}

// addUser returns a new person's API key.
func (b *bench) addUser(ctx context.Context, settings []string, name string) (string, error) {
	var stderr bytes.Buffer
	cmd := command(ctx, settings, b.switchboardBinary, "admin", "user", "add", name, "--json")
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("admin user add: %w: %s", err, &stderr)
	}
	var user struct {
		APIKey string `json:"api_key"`
	}
	if err := json.Unmarshal(out, &user); err != nil {
		return "", fmt.Errorf("admin user add: %w", err)
	}
	return user.APIKey, nil
}

// Every delivery runs all ten, and only the last makes a todo. So the count of
// stored todos also shows that they ran.
//
//go:embed rules.json
var tenRules json.RawMessage

type operatorAPI struct{ addr, key string }

type vended struct {
	Slug  string `json:"slug"`
	Token string `json:"token"`
	// SubjectCap is 0 from a release that has none.
	SubjectCap int `json:"max_subject_claims_per_hour"`
}

// createWebhook gives an endpoint a GitHub webhook, and returns its path. It
// trusts a list of logins, so that every delivery pays for the trust check.
func (api operatorAPI) createWebhook(ctx context.Context, slug, queue string, logins []string, rules json.RawMessage) (string, error) {
	var webhook struct {
		ID        string `json:"id"`
		IngestURL string `json:"ingest_url"`
	}
	err := api.call(ctx, http.MethodPost, "/endpoints/"+slug+"/webhooks", map[string]any{
		"source_type":    "github",
		"target_queue":   queue,
		"signing_secret": signingSecret,
		"trusted_actors": map[string]any{"logins": logins},
	}, &webhook)
	if err == nil && rules != nil {
		err = api.call(ctx, http.MethodPut, "/webhooks/"+webhook.ID+"/rules", rules, &struct{}{})
	}
	return strings.TrimPrefix(webhook.IngestURL, "http://"+api.addr), err
}

func (api operatorAPI) call(ctx context.Context, method, path string, body, result any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	answer, err := fetch(ctx, setupClient, method, "http://"+api.addr+"/api/v1"+path, api.key, string(encoded))
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(answer), result)
}
