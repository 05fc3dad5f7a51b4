package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
)

// send makes one request, and returns its answer.
func send(ctx context.Context, client *http.Client, method, url, body string, headers ...string) (string, error) {
	resp, err := roundTrip(ctx, client, method, url, strings.NewReader(body), headers...)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusBadRequest || method == http.MethodGet && resp.StatusCode != http.StatusOK {
		return "", unexpectedAnswer(resp)
	}
	var answer strings.Builder
	_, err = io.Copy(&answer, resp.Body)
	return answer.String(), err
}

func (t *tour) load(ctx context.Context, s step) (string, error) {
	return send(ctx, t.client, http.MethodGet, t.fill("$server"+s.page), "")
}

// request keeps the board's session out of it, unless the step is untimed.
func (t *tour) request(ctx context.Context, s step) (string, error) {
	client := *t.client
	if !s.quiet {
		client.Jar = nil
	}
	method, address, _ := strings.Cut(t.fill(s.http), " ")
	headers := []string{"Authorization", "Bearer " + metricsToken}
	if method == http.MethodPost {
		headers = []string{"Content-Type", t.values["type"]}
	}
	if s.event != "" {
		headers = t.reviews.sign(s.event, t.fill(s.args))
	}
	return send(ctx, &client, method, address, t.fill(s.args), headers...)
}

func (t *tour) keyFor(s step) string {
	if s.guest {
		return t.values["guest"]
	}
	return t.key
}

func (t *tour) input(s step) (args map[string]json.RawMessage, err error) {
	return args, json.Unmarshal([]byte("{"+t.fill(s.args)+"}"), &args)
}

// callRoute puts each argument in the path if that has a place for it.
func (t *tour) callRoute(ctx context.Context, s step) (string, error) {
	method, path, ok := strings.Cut(t.offered.routes[s.op], " ")
	if !ok {
		return "", fmt.Errorf("the server has no %s", s.op)
	}
	args, err := t.input(s)
	if err != nil {
		return "", err
	}
	query := url.Values{}
	for name, raw := range args {
		if slot := "{" + name + "}"; strings.Contains(path, slot) {
			path = strings.Replace(path, slot, gjson.ParseBytes(raw).String(), 1)
			delete(args, name)
		} else if method == http.MethodGet {
			query.Set(name, gjson.ParseBytes(raw).String())
			delete(args, name)
		}
	}
	var body []byte
	if len(args) > 0 {
		if body, err = json.Marshal(args); err != nil {
			return "", err
		}
	}
	return send(ctx, t.client, method, t.fill("$server/api/v1")+path+"?"+query.Encode(), string(body), "Authorization", "Bearer "+t.keyFor(s))
}

// callTool leaves out the endpoint, which an agent's token implies.
func (t *tour) callTool(ctx context.Context, s step) (string, error) {
	args, err := t.input(s)
	if err != nil {
		return "", err
	}
	delete(args, "endpoint")
	answer, err := t.rpc(ctx, "tools/call", map[string]any{"name": s.op, "arguments": args})
	result := gjson.Get(answer, "result.structuredContent")
	if err == nil && (!result.Exists() || gjson.Get(answer, "result.isError").Bool()) {
		err = fmt.Errorf("answered %.300s", answer)
	}
	return result.Raw, err
}

func (t *tour) rpc(ctx context.Context, method string, params map[string]any) (string, error) {
	message, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
	if err != nil {
		return "", err
	}
	return send(ctx, t.client, http.MethodPost, t.fill("$server/mcp/$e"), string(message), "Authorization", t.fill("Bearer $token"),
		"Content-Type", "application/json", "Accept", "application/json, text/event-stream", "Mcp-Protocol-Version", "2025-11-25")
}

// execute runs a command, which prints for a person unless a value is to be kept.
func (t *tour) execute(ctx context.Context, s step) (string, error) {
	words := strings.Fields(s.cli)
	for i := range words {
		words[i] = t.fill(words[i])
	}
	if s.keep != "" {
		words = append(words, "--json")
	}
	settings, _ := t.switchboard()
	cmd := command(ctx, append(settings, t.fill("SWITCHBOARD_URL=$server"), "SWITCHBOARD_API_KEY="+t.keyFor(s)), t.switchboardBinary, words...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, &stderr)
	}
	return string(out), nil
}

// commandName is the words before the first flag or value.
func commandName(line string) string {
	var name []string
	for word := range strings.FieldsSeq(line) {
		if word[0] == '-' || strings.Trim(word, "abcdefghijklmnopqrstuvwxyz-") != "" {
			break
		}
		name = append(name, word)
	}
	return strings.Join(name, " ")
}
