package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"
	"sync"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/endpoint"
)

const (
	// lastBatchRevision requires servers to take batches, which the library
	// does not. Its clients send no version header.
	lastBatchRevision = "2025-03-26"
	// maxBatch bounds the results that one request holds in memory.
	maxBatch = 32
)

func isBatch(body []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) && json.Valid(body)
}

// serveBatch serves the messages side by side, so that waits do not add up.
// Each counts against the rate limit.
func (h *Handler) serveBatch(w http.ResponseWriter, r *http.Request, who endpoint.Caller, body []byte) {
	var messages []json.RawMessage
	_ = json.Unmarshal(body, &messages) // isBatch has checked it
	if r.Header.Get("MCP-Protocol-Version") > lastBatchRevision || len(messages) == 0 || len(messages) > maxBatch {
		writeJSON(w, http.StatusBadRequest, rpcError("null",
			fmt.Sprintf("a batch holds 1 to %d messages, and no revision after %s has batches", maxBatch, lastBatchRevision)))
		return
	}
	replies := make([][]byte, len(messages))
	var all sync.WaitGroup
	for i, message := range messages {
		all.Go(func() { replies[i] = h.reply(r.Clone(r.Context()), who, message) })
	}
	all.Wait()
	if replies = slices.DeleteFunc(replies, func(reply []byte) bool { return reply == nil }); len(replies) == 0 {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	writeJSON(w, http.StatusOK, slices.Concat([]byte("["), bytes.Join(replies, []byte(",")), []byte("]")))
}

// reply returns the answer to one message of a batch, or nil if it gets none.
func (h *Handler) reply(r *http.Request, who endpoint.Caller, message []byte) (reply []byte) {
	requestID := gjson.GetBytes(message, "id").Raw
	// net/http recovers only on the request's own goroutine.
	defer func() {
		if p := recover(); p != nil {
			h.log.Error("panic in a batch", "panic", p, "stack", string(debug.Stack()))
			reply = rpcError(cmp.Or(requestID, "null"), "internal: the server failed; its log has the cause")
		}
	}()
	w := &recorder{header: http.Header{}}
	h.serveMessage(w, r, who, message)
	switch answer := gjson.ParseBytes(w.Bytes()); {
	case answer.Get("jsonrpc").Exists():
		return bytes.TrimSpace(w.Bytes())
	case answer.Get("code").Exists() && requestID != "": // a problem, which a batch cannot carry
		return rpcError(requestID, answer.Get("code").Str+": "+answer.Get("detail").Str)
	}
	return nil
}

func rpcError(requestID, message string) []byte {
	quoted, _ := json.Marshal(message) // a string always encodes
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, requestID, protocol.INVALID_REQUEST, quoted)
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

// recorder keeps an answer's body. It cannot flush, so it gets no event stream.
type recorder struct {
	bytes.Buffer
	header http.Header
}

func (r *recorder) Header() http.Header { return r.header }
func (r *recorder) WriteHeader(int)     {}
