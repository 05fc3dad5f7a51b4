package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
)

// switchboard returns the settings for a server at the site, and where it keeps
// todos. Only the rate limit differs from the defaults: it would cap ingest.
func (at site) switchboard() (settings []string, stored *table) {
	dataDir := filepath.Join(at.dir, "data")
	settings = []string{
		"SWITCHBOARD_ADDR=" + at.addr,
		"SWITCHBOARD_DATA_DIR=" + dataDir,
		"SWITCHBOARD_WEBHOOK_RATE_RPS=0",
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

func (b *bench) serve(ctx context.Context, at site) (*process, error) {
	settings, _ := at.switchboard()
	return startProcess(ctx, command(ctx, settings, b.switchboardBinary, "serve"), at.addr, at.dir)
}

// startSwitchboard runs the real binary and sets it up as a user would.
func (b *bench) startSwitchboard(ctx context.Context, at site) (*server, error) {
	settings, stored := at.switchboard()
	p, err := b.serve(ctx, at)
	if err != nil {
		return nil, err
	}
	key, err := b.addUser(ctx, settings)
	if err != nil {
		return nil, p.abort(err)
	}
	ingestURL, err := operatorAPI{addr: at.addr, key: key}.createWebhook(ctx, b.corpus.logins, at.rules)
	if err != nil {
		return nil, p.abort(err)
	}
	return &server{process: p, ingestURL: ingestURL, stored: stored}, nil
}

// addUser returns a new person's API key.
func (b *bench) addUser(ctx context.Context, settings []string) (string, error) {
	var stderr bytes.Buffer
	cmd := command(ctx, settings, b.switchboardBinary, "admin", "user", "add", "bench", "--json")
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

// createWebhook vends an endpoint with a GitHub webhook, and returns its URL. It
// trusts a list of logins, so that every delivery pays for the trust check.
func (api operatorAPI) createWebhook(ctx context.Context, logins []string, rules bool) (*url.URL, error) {
	var endpoint struct {
		Slug string `json:"slug"`
	}
	if err := api.call(ctx, http.MethodPost, "/endpoints", map[string]any{"name": "bench"}, &endpoint); err != nil {
		return nil, err
	}
	var webhook struct {
		ID        string `json:"id"`
		IngestURL string `json:"ingest_url"`
	}
	err := api.call(ctx, http.MethodPost, "/endpoints/"+endpoint.Slug+"/webhooks", map[string]any{
		"source_type":    "github",
		"target_queue":   "inbox",
		"signing_secret": signingSecret,
		"trusted_actors": map[string]any{"logins": logins},
	}, &webhook)
	if err == nil && rules {
		err = api.call(ctx, http.MethodPut, "/webhooks/"+webhook.ID+"/rules", tenRules, &struct{}{})
	}
	if err != nil {
		return nil, err
	}
	ingestURL, err := url.Parse(webhook.IngestURL)
	if err != nil {
		return nil, err
	}
	// The load goes to the process that was started, whatever it calls itself.
	ingestURL.Host = api.addr
	return ingestURL, nil
}

func (api operatorAPI) call(ctx context.Context, method, path string, body, result any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, method, "http://"+api.addr+"/api/v1"+path, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+api.key)
	req.Header.Set("Content-Type", "application/json")
	resp, err := setupClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %w", method, path, unexpectedAnswer(resp))
	}
	return json.NewDecoder(resp.Body).Decode(result)
}
