package remote

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/platform/text"
)

const (
	// callTimeout outlasts the longest waiting claim.
	callTimeout = 75 * time.Second
	// maxAnswer is well above a payload's largest part, escaped and given twice.
	maxAnswer = 16 << 20
	// callOffAgain is for a cancellation that overtook its call, or reached another replica.
	callOffAgain = 200 * time.Millisecond
)

type message struct {
	JSONRPC string `json:"jsonrpc"`
	ID      string `json:"id,omitempty"`
	Method  string `json:"method"`
	Params  any    `json:"params"`
}

// Call calls a tool and returns its structured result as it came. A refusal is
// a *fault.Error; Passing says which are worth another try.
func (e *Endpoint) Call(ctx context.Context, tool string, in any) ([]byte, error) {
	return e.Wait(ctx, nil, tool, in)
}

// Wait is Call for a tool that waits. Once enough is closed it asks the server
// to answer now. Hanging up instead would lose an answer already on its way.
func (e *Endpoint) Wait(ctx context.Context, enough <-chan struct{}, tool string, in any) ([]byte, error) {
	_, body, err := e.ask(ctx, enough, "tools/call", map[string]any{"name": tool, "arguments": in})
	if err != nil {
		return nil, err
	}
	if result := gjson.GetBytes(body, "result.structuredContent"); result.IsObject() && gjson.ValidBytes(body) {
		return []byte(result.Raw), nil
	}
	return nil, e.toolError(tool, body)
}

// Relay is Wait for someone else's request, of any method. It returns the
// answer's result or its JSON-RPC error, as they came; err means there was neither.
func (e *Endpoint) Relay(ctx context.Context, enough <-chan struct{}, method string, params json.RawMessage) (result, refusal json.RawMessage, err error) {
	id, body, err := e.ask(ctx, enough, method, params)
	if err != nil {
		return nil, nil, err
	}
	var answer struct {
		ID            string
		Result, Error json.RawMessage
	}
	if json.Unmarshal(body, &answer) != nil || answer.ID != id || (answer.Result == nil) == (answer.Error == nil) {
		return nil, nil, e.foreign(http.StatusOK)
	}
	return answer.Result, answer.Error, nil
}

// ask sends one request, and returns the id that it gave it with the answer.
func (e *Endpoint) ask(ctx context.Context, enough <-chan struct{}, method string, params any) (id string, body []byte, err error) {
	ctx, answered := context.WithCancel(ctx)
	defer answered()
	id = rand.Text() // the server knows a call by its id alone, among all of the endpoint's clients
	go e.callOff(ctx, enough, id)
	body, err = e.post(ctx, message{ID: id, Method: method, Params: params})
	return id, body, err
}

// callOff cancels a request from when enough is closed until ctx ends.
func (e *Endpoint) callOff(ctx context.Context, enough <-chan struct{}, id string) {
	select {
	case <-enough:
	case <-ctx.Done():
	}
	for ctx.Err() == nil {
		_, _ = e.post(ctx, message{Method: "notifications/cancelled", Params: map[string]string{"requestId": id}})
		time.Sleep(callOffAgain)
	}
}

// Tools returns the names of the tools that the endpoint is granted.
func (e *Endpoint) Tools(ctx context.Context) (names []string, err error) {
	_, body, err := e.ask(ctx, nil, "tools/list", struct{}{})
	if err != nil {
		return nil, err
	}
	list := gjson.GetBytes(body, "result.tools.#.name")
	if json.Unmarshal([]byte(list.Raw), &names) != nil {
		return nil, e.foreign(http.StatusOK)
	}
	return names, nil
}

func (e *Endpoint) post(ctx context.Context, m message) ([]byte, error) {
	m.JSONRPC = "2.0"
	encoded, err := text.JSONLine(m)
	if err != nil {
		return nil, err
	}
	request, err := e.Request(ctx, http.MethodPost, encoded)
	if err != nil {
		return nil, err
	}
	response, body, err := Fetch(request, callTimeout, maxAnswer) //nolint:bodyclose // Fetch closes it
	switch {
	case err != nil:
		return nil, e.Unanswered(err)
	case response.StatusCode >= 300:
		return nil, e.Refused(response, body)
	}
	return body, nil
}
