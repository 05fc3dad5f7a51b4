package main

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// This file starts the two programs that run a command for a delivery.

const webhookPath = "/hooks/run"

// plainWebhook is github.com/adnanh/webhook, which stores nothing and confines nothing.
var plainWebhook = contender{name: "webhook", title: "webhook"}

func findWebhook() error {
	if _, err := exec.LookPath("webhook"); err != nil {
		return errors.New("this suite compares with the program webhook, which is not on PATH: " +
			"run 'apt-get install webhook', or get it from https://github.com/adnanh/webhook")
	}
	return nil
}

// matches is a trigger rule of webhook's, for a value that is one of the alternatives.
func matches(source, name, alternatives string) any {
	return map[string]any{"match": map[string]any{"type": "regex", "regex": "^(" + alternatives + ")$", "parameter": map[string]string{"source": source, "name": name}}}
}

// withWebhook has webhook run a command, with the payload in PAYLOAD, for each signed delivery that meets the rules.
func (b *bench) withWebhook(ctx context.Context, run []string, rules []any, use func(addr string) error) error {
	signed := map[string]any{"match": map[string]any{
		"type": "payload-hmac-sha256", "secret": signingSecret, "parameter": map[string]string{"source": "header", "name": "X-Hub-Signature-256"},
	}}
	var arguments []map[string]string
	for _, argument := range run[1:] {
		arguments = append(arguments, map[string]string{"source": "string", "name": argument})
	}
	hooks, err := json.Marshal([]map[string]any{{
		"id":                          filepath.Base(webhookPath),
		"execute-command":             run[0],
		"pass-arguments-to-command":   arguments,
		"pass-environment-to-command": []map[string]string{{"source": "entire-payload", "envname": "PAYLOAD"}},
		"trigger-rule":                map[string]any{"and": append([]any{signed}, rules...)},
	}})
	if err != nil {
		return err
	}
	return b.withSite(ctx, plainWebhook, func(at site) error {
		file := filepath.Join(at.dir, "hooks.json")
		host, port, err := net.SplitHostPort(at.addr)
		if err := errors.Join(err, os.WriteFile(file, hooks, 0o600)); err != nil {
			return err
		}
		p, err := startUntil(ctx, command(ctx, nil, "webhook", "-hooks", file, "-ip", host, "-port", port), at.dir, func(*process) bool { return answers("http://" + at.addr) })
		if err != nil {
			return err
		}
		if err := use(at.addr); err != nil {
			return p.abort(err)
		}
		_ = p.abort(nil) // it has nothing to save
		return nil
	})
}

// startWorker starts 'switchboard work', and fails unless that keeps its commands from the site's data folder.
func (b *bench) startWorker(ctx context.Context, at site, settings, args []string) (*process, error) {
	// The worker makes the default data folder if it is missing, so that must not be the user's.
	settings = append([]string{"HOME=" + at.dir, "XDG_DATA_HOME=", "SWITCHBOARD_DATA_DIR=" + filepath.Join(at.dir, "data")}, settings...)
	logged := func(p *process, words string) bool {
		log, _ := os.ReadFile(p.log) // a missing log has no words
		return strings.Contains(string(log), words)
	}
	p, err := startUntil(ctx, command(ctx, settings, b.switchboardBinary, append([]string{"work"}, args...)...), at.dir, func(p *process) bool { return logged(p, "msg=connected") })
	if err == nil && !logged(p, "commands are confined") {
		return nil, p.abort(errors.New("this system can't confine a command"))
	}
	return p, err
}
