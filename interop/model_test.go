//go:build linux

package interop

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
)

// What the model says that each step of a script used. At $3 and $15 for a million tokens, a step costs stepCost.
const (
	stepInput, stepOutput = 1000, 100
	stepCost              = 0.0045
)

// step is the model's answer to one request.
type step struct {
	// tool is called if it is set. It is the end of the name, in any letter case, since each agent has its own prefix.
	tool  string
	input func(request gjson.Result) testbed.J
	text  string
	// status is an error's, which is given to every request from then on. With hang, no answer comes.
	status int
	hang   bool
}

func use(tool string, input testbed.J) step {
	return step{tool: tool, input: func(gjson.Result) testbed.J { return input }}
}

// model stands in for a model's API, and answers by a script. A request that offers
// no tools is the agent's own aside, such as for a title: it gets a word, at no cost.
type model struct {
	t   *testing.T
	url string

	mu       sync.Mutex
	script   []step
	requests []gjson.Result
	// other has the paths of requests that were for no model.
	other []string
}

func newModel(t *testing.T) *model {
	m := &model{t: t}
	server := httptest.NewServer(m)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	m.url = server.URL
	return m
}

// will replaces the script, and forgets the requests so far.
func (m *model) will(script ...step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script, m.requests = script, nil
}

func (m *model) asked() []gjson.Result {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests
}

func (m *model) wasFetched(path string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Contains(m.other, path)
}

func (m *model) next(path string, request gjson.Result) (s step, scripted bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.script) > 0 && m.script[0].status != 0 {
		return m.script[0], true
	}
	if !request.Get("tools.0").Exists() {
		m.other = append(m.other, path)
		return step{text: "Aside"}, false
	}
	m.requests = append(m.requests, request)
	if len(m.script) == 0 {
		return step{text: "I have nothing to add."}, true
	}
	s, m.script = m.script[0], m.script[1:]
	return s, true
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request := gjson.ParseBytes(body)
	if strings.HasSuffix(r.URL.Path, "/count_tokens") {
		_, _ = io.WriteString(w, `{"input_tokens":10}`)
		return
	}
	s, scripted := m.next(r.URL.Path, request)
	switch {
	case s.hang:
		<-r.Context().Done()
	case s.status != 0:
		kind := map[int]string{http.StatusTooManyRequests: "rate_limit_error", http.StatusUnauthorized: "authentication_error"}[s.status]
		w.Header().Set("Retry-After", "2400")
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(s.status)
		_, _ = w.Write(testbed.Bytes(testbed.J{"type": "error", "error": testbed.J{"type": cmp.Or(kind, "invalid_request_error"), "message": s.text}}, true))
	case strings.HasSuffix(r.URL.Path, "/messages"):
		m.message(events{w}, request, s, scripted)
	case strings.HasSuffix(r.URL.Path, "/responses"):
		m.response(events{w}, request, s)
	default:
		http.NotFound(w, r)
	}
}

type events struct{ http.ResponseWriter }

func (w events) send(kind string, event testbed.J) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, testbed.Bytes(testbed.With(event, testbed.J{"type": kind}), true))
}

// find returns the offered tool that a step means.
func (m *model) find(offered gjson.Result, s step) string {
	for _, name := range offered.Array() {
		if lower := strings.ToLower(name.Str); lower == s.tool || strings.HasSuffix(lower, "switchboard_"+s.tool) || strings.HasSuffix(lower, "switchboard__"+s.tool) {
			return name.Str
		}
	}
	m.t.Errorf("no tool like %s is among %s", s.tool, offered.Raw)
	return s.tool
}

// message answers as Anthropic's Messages API does.
func (m *model) message(w events, request gjson.Result, s step, scripted bool) {
	id, input, output := rand.Text(), 0, 0
	if scripted {
		input, output = stepInput, stepOutput
	}
	block, delta, why := testbed.J{"type": "text", "text": ""}, testbed.J{"type": "text_delta", "text": s.text}, "end_turn"
	if s.tool != "" {
		block = testbed.J{"type": "tool_use", "id": "toolu_" + id, "name": m.find(request.Get("tools.#.name"), s), "input": testbed.J{}}
		delta, why = testbed.J{"type": "input_json_delta", "partial_json": string(testbed.Bytes(s.input(request), true))}, "tool_use"
	}
	w.send("message_start", testbed.J{"message": testbed.J{"id": "msg_" + id, "type": "message", "role": "assistant", "model": request.Get("model").Str,
		"content": []string{}, "usage": testbed.J{"input_tokens": input, "output_tokens": 0}}})
	w.send("content_block_start", testbed.J{"index": 0, "content_block": block})
	w.send("content_block_delta", testbed.J{"index": 0, "delta": delta})
	w.send("content_block_stop", testbed.J{"index": 0})
	w.send("message_delta", testbed.J{"delta": testbed.J{"stop_reason": why}, "usage": testbed.J{"output_tokens": output}})
	w.send("message_stop", testbed.J{})
}

// response answers as OpenAI's Responses API does.
func (m *model) response(w events, request gjson.Result, s step) {
	id := rand.Text()
	item := testbed.J{"type": "message", "id": "msg_" + id, "role": "assistant", "content": []testbed.J{{"type": "output_text", "text": s.text}}}
	if s.tool != "" {
		item = testbed.J{"type": "function_call", "call_id": "call_" + id, "arguments": string(testbed.Bytes(s.input(request), true)), "name": s.tool, "namespace": "mcp__switchboard"}
	}
	w.send("response.created", testbed.J{"response": testbed.J{"id": id}})
	w.send("response.output_item.done", testbed.J{"item": item})
	w.send("response.completed", testbed.J{"response": testbed.J{"id": id}})
}
