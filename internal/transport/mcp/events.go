package mcp

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/work/hook"
)

// The Events extension, in its webhook mode. The library has no way to add a method.
const (
	eventsExtension = "io.modelcontextprotocol/events"

	eventsList        = "events/list"
	eventsSubscribe   = "events/subscribe"
	eventsUnsubscribe = "events/unsubscribe"
	eventsPoll        = "events/poll"
	eventsStream      = "events/stream"

	webhookMode = "webhook"

	codeNotFound      = -32023
	codeExhausted     = -32025
	codeUnsupported   = -32026
	codeCallbackError = -32027
)

var eventsMethods = []protocol.MCPMethod{eventsList, eventsSubscribe, eventsUnsubscribe, eventsPoll, eventsStream}

// eventsParams is what those methods take. A subscription's cursor and maxAgeMs go unread, since nothing is replayed.
type eventsParams struct {
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
	Delivery  struct {
		Mode   string `json:"mode"`
		URL    string `json:"url"`
		Secret string `json:"secret"`
	} `json:"delivery"`
	Cursor string   `json:"cursor"`
	TTL    *float64 `json:"ttlMs"`
}

// rpcRefusal is a JSON-RPC error.
type rpcRefusal struct {
	Code    int            `json:"code"`
	Message string         `json:"message"`
	Data    map[string]any `json:"data,omitempty"`
}

func (e *rpcRefusal) Error() string { return e.Message }

// isEventsRequest leaves one that is malformed to the library, which says how, and
// one of an earlier revision, for which there is no such method.
func isEventsRequest(header http.Header, method protocol.MCPMethod, body []byte) bool {
	var request struct {
		JSONRPC string         `json:"jsonrpc"`
		ID      jsontext.Value `json:"id"`
		Params  struct {
			Meta map[string]jsontext.Value `json:"_meta"`
		} `json:"params"`
	}
	return slices.Contains(eventsMethods, method) && json.Unmarshal(body, &request) == nil && request.JSONRPC == protocol.JSONRPC_VERSION &&
		(request.ID.Kind() == '"' || request.ID.Kind() == '0') &&
		isModern(header, method, request.Params.Meta, func() (string, bool) { return gjson.GetBytes(body, "params.name").Str, true })
}

func (h *Handler) serveEvents(w http.ResponseWriter, r *http.Request, who access.Caller, method protocol.MCPMethod, body []byte) {
	start := `{"jsonrpc":"2.0","id":` + gjson.GetBytes(body, "id").Raw
	result, err := h.answerEvents(r.Context(), who, r.Header, method, gjson.GetBytes(body, "params"))
	if err == nil {
		members := strings.TrimSuffix(string(result[1:]), "}")
		if members != "" {
			members += ","
		}
		writeJSON(w, http.StatusOK, fmt.Appendf(nil, `%s,"result":{%s"resultType":%q,"_meta":{%s}}}`, start, members, protocol.ResultTypeComplete, serverInfo()))
		return
	}
	refusal, status := h.eventsRefusal(method, err), http.StatusOK
	if refusal.Code == protocol.HEADER_MISMATCH {
		status = http.StatusBadRequest
	}
	encoded, _ := json.Marshal(refusal, jsontext.AllowInvalidUTF8(true)) // strings and numbers always encode
	writeJSON(w, status, fmt.Appendf(nil, `%s,"error":%s}`, start, encoded))
}

// answerEvents returns a JSON object.
func (h *Handler) answerEvents(ctx context.Context, who access.Caller, header http.Header, method protocol.MCPMethod, params gjson.Result) ([]byte, error) {
	if name, ok := protocol.DecodeHeaderValue(header.Get(protocol.HeaderName)); method != eventsList && (!ok || name == "" || name != params.Get("name").Str) {
		return nil, &rpcRefusal{Code: protocol.HEADER_MISMATCH, Message: "the " + protocol.HeaderName + " header must be the event's name, as in params.name"}
	}
	var p eventsParams
	if err := json.Unmarshal([]byte(params.Raw), &p); err != nil {
		field := "params"
		if e, ok := errors.AsType[*json.SemanticError](err); ok {
			field = strings.Join(slices.Collect(e.JSONPointer.Tokens()), ".")
		}
		return nil, fault.Invalid(field, "is of the wrong type")
	}
	if method == eventsList {
		return h.listEvents(who, p.Cursor)
	}
	if err := hook.CheckEvent(who, p.Name); err != nil {
		return nil, err
	}
	key := hook.Key{Event: p.Name, URL: p.Delivery.URL, Arguments: p.Arguments}
	switch {
	case method == eventsPoll:
		return nil, unsupportedMode("poll")
	case method == eventsStream:
		return nil, unsupportedMode("push")
	case p.Delivery.Mode != "" && p.Delivery.Mode != webhookMode:
		return nil, unsupportedMode(p.Delivery.Mode)
	case method == eventsUnsubscribe:
		return []byte("{}"), h.Hooks.Unsubscribe(ctx, who, key)
	}
	if params.Get("ttlMs").Raw == "null" { // a wish for no expiry
		p.TTL = new(math.Inf(1))
	}
	out, err := h.Hooks.Subscribe(ctx, who, hook.SubscribeInput{Key: key, Secret: p.Delivery.Secret, LifeMS: p.TTL})
	if err != nil {
		return nil, err
	}
	return json.Marshal(out)
}

func (h *Handler) listEvents(who access.Caller, cursor string) ([]byte, error) {
	switch {
	case cursor != "":
		return nil, fault.Invalid("cursor", "there is only one page; leave it out")
	case !h.Hooks.Offers(who):
		return []byte(`{"events":[]}`), nil
	}
	return describedEvents()
}

var describedEvents = sync.OnceValues(func() ([]byte, error) {
	type described struct {
		Name        string         `json:"name"`
		Description string         `json:"description"`
		Delivery    []string       `json:"delivery"`
		Input       jsontext.Value `json:"inputSchema"`
		Payload     jsontext.Value `json:"payloadSchema"`
	}
	var list struct {
		Events []described `json:"events"`
	}
	for _, t := range hook.EventTypes {
		list.Events = append(list.Events, described{t.Name, t.Description, []string{webhookMode},
			jsontext.Value(encode(op.Schema(t.Arguments))), jsontext.Value(encode(op.OutputSchema(t.Payload)))})
	}
	return json.Marshal(list)
})

func unsupportedMode(mode string) error {
	return &rpcRefusal{codeUnsupported, "the only delivery mode is webhook, through events/subscribe", map[string]any{"feature": "deliveryMode", "value": mode}}
}

func (h *Handler) eventsRefusal(method protocol.MCPMethod, err error) *rpcRefusal {
	if e, ok := errors.AsType[*rpcRefusal](err); ok {
		return e
	}
	if e, ok := errors.AsType[*hook.CallbackError](err); ok {
		return &rpcRefusal{codeCallbackError, e.Error(), map[string]any{"reason": e.Reason}}
	}
	switch e := fault.Public(h.Log, string(method), err); {
	case e.Code == fault.InvalidArgument:
		return &rpcRefusal{Code: protocol.INVALID_PARAMS, Message: e.Message}
	case errors.Is(err, hook.ErrNoEvent):
		return &rpcRefusal{codeNotFound, e.Message, map[string]any{"kind": "event"}}
	case errors.Is(err, hook.ErrNoSubscription):
		return &rpcRefusal{codeNotFound, e.Message, map[string]any{"kind": "subscription"}}
	case e.Code == fault.Forbidden, e.Code == fault.Conflict: // the endpoint was revoked during the call
		return &rpcRefusal{Code: hook.ForbiddenCode, Message: e.Message}
	case e.Code == fault.CeilingExceeded:
		return &rpcRefusal{codeExhausted, e.Message, map[string]any{"limit": "subscriptions", "max": h.Hooks.PerEndpoint}}
	case e.Code == fault.RateLimited:
		return &rpcRefusal{codeExhausted, e.Message, map[string]any{"limit": "verifications"}}
	default:
		return &rpcRefusal{Code: protocol.INTERNAL_ERROR, Message: e.Error()}
	}
}
