package remote

import (
	"context"
	"crypto/rand"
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
// a *fault.Error; Passing tells which are worth another try.
func (e *Endpoint) Call(ctx context.Context, tool string, in any) ([]byte, error) {
	return e.call(ctx, rand.Text(), tool, in)
}

// Wait is Call for a tool that waits. Once enough is closed it asks the server
// to answer now. Hanging up instead would lose an answer already on its way.
func (e *Endpoint) Wait(ctx context.Context, enough <-chan struct{}, tool string, in any) ([]byte, error) {
	ctx, answered := context.WithCancel(ctx)
	defer answered()
	id := rand.Text() // the server knows a call by its id alone, among all of the endpoint's clients
	go e.callOff(ctx, enough, id)
	return e.call(ctx, id, tool, in)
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
	body, err := e.post(ctx, message{ID: rand.Text(), Method: "tools/list", Params: struct{}{}})
	if err != nil {
		return nil, err
	}
	list := gjson.GetBytes(body, "result.tools.#.name")
	if !list.IsArray() {
		return nil, e.foreign(http.StatusOK)
	}
	for _, name := range list.Array() {
		names = append(names, name.Str)
	}
	return names, nil
}

func (e *Endpoint) call(ctx context.Context, id, tool string, in any) ([]byte, error) {
	if in == nil {
		in = struct{}{}
	}
	body, err := e.post(ctx, message{ID: id, Method: "tools/call", Params: map[string]any{"name": tool, "arguments": in}})
	if err != nil {
		return nil, err
	}
	if result := gjson.GetBytes(body, "result.structuredContent"); result.IsObject() && gjson.ValidBytes(body) {
		return []byte(result.Raw), nil
	}
	return nil, e.toolError(tool, body)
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
	response, body, err := Fetch(request, callTimeout, maxAnswer)
	switch {
	case err != nil:
		return nil, e.Unanswered(err)
	case response.StatusCode >= 300:
		return nil, e.Refused(response, body)
	}
	return body, nil
}
