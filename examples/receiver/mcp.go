package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"time"
)

var client = &http.Client{Timeout: time.Minute}

// endpoint is an MCP client cut down to what Switchboard needs: it keeps no
// sessions, so each call is one POST with one JSON answer.
type endpoint struct{ url, token string }

type object = map[string]any

type todo struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	// Payload is absent if it is over inline_bytes. Brief then has the part that
	// is needed to start, at the same paths, and read_payload gives the rest.
	Payload json.RawMessage `json:"payload"`
	Brief   json.RawMessage `json:"brief"`
}

// drain claims todos until none is pending, and reports how work went on each.
func (e endpoint) drain(work func(todo) (summary string, err error)) error {
	for {
		var next struct {
			Empty      bool   `json:"empty"`
			Todo       todo   `json:"todo"`
			LeaseToken string `json:"lease_token"`
		}
		// The default of 4 KiB suits a model. A program can take the most.
		terms := object{"claimant": "example receiver", "inline_bytes": 65536}
		if err := e.call("claim_next", terms, &next); err != nil || next.Empty {
			return err
		}
		verb := "complete"
		summary, err := work(next.Todo)
		if err != nil {
			verb, summary = "fail", fmt.Sprintf("%.500s", err) // a summary may have 2 KiB
		}
		var after struct{ State string }
		if err := e.call(verb, object{"id": next.Todo.ID, "lease_token": next.LeaseToken, "summary": summary}, &after); err != nil {
			return err
		}
		log.Printf("%s is %s", next.Todo.ID, after.State)
	}
}

// call runs one tool, and decodes its result into out.
func (e endpoint) call(tool string, arguments object, out any) error {
	body, err := json.Marshal(object{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": object{"name": tool, "arguments": arguments}})
	if err != nil {
		return err
	}
	request, err := http.NewRequest(http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+e.token)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	request.Header.Set("MCP-Protocol-Version", "2025-06-18")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", tool, response.Status)
	}
	var answer struct {
		Error  struct{ Message string }
		Result struct {
			Content           []struct{ Text string }
			StructuredContent json.RawMessage
			IsError           bool
		}
	}
	switch err := json.NewDecoder(response.Body).Decode(&answer); {
	case err != nil:
		return fmt.Errorf("%s: %w", tool, err)
	case answer.Error.Message != "":
		return fmt.Errorf("%s: %s", tool, answer.Error.Message)
	case answer.Result.IsError:
		return fmt.Errorf("%s: %s", tool, answer.Result.Content)
	}
	return json.Unmarshal(answer.Result.StructuredContent, out)
}
