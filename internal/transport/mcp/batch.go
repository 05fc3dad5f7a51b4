package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/platform/flight"
)

const (
	// lastBatchRevision requires servers to take batches, which the library
	// does not. Its clients send no version header.
	lastBatchRevision = "2025-03-26"
	maxBatch          = 32
)

func isBatch(body []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) && json.Valid(body)
}

// serveBatch answers the messages in turn, so that it holds one result at a
// time. Each counts against the rate limit.
func (h *Handler) serveBatch(w *flight.Answer, r *http.Request, who access.Caller, body []byte) {
	var messages []json.RawMessage
	_ = json.Unmarshal(body, &messages) // isBatch has checked it
	if r.Header.Get("MCP-Protocol-Version") > lastBatchRevision || len(messages) == 0 || len(messages) > maxBatch {
		writeJSON(w, http.StatusBadRequest, rpcError("null",
			fmt.Sprintf("a batch holds 1 to %d messages, and no revision after %s has batches", maxBatch, lastBatchRevision)))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	before := "["
	for _, message := range messages {
		if reply := h.reply(r, &request{who: who, out: w}, message); reply != nil {
			_, _ = io.WriteString(w, before)
			_, _ = w.Write(reply)
			before = ","
		}
	}
	if before == "[" {
		w.WriteHeader(http.StatusAccepted)
	} else {
		_, _ = io.WriteString(w, "]")
	}
}

// reply returns the answer to one message of a batch, or nil if it gets none.
func (h *Handler) reply(r *http.Request, call *request, message []byte) []byte {
	requestID := gjson.GetBytes(message, "id").Raw
	w := &recorder{header: http.Header{}}
	h.serveMessage(w, r, call, message)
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
