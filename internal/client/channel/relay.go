package channel

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
)

var errCancelled = errors.New("the client cancelled the request")

// relay passes a request on to the server. It tries once: a call whose answer
// was lost may have taken effect, and only the caller knows whether to repeat it.
func (s *session) relay(key string, request message) answer {
	wanted, cancel := context.WithCancelCause(s.life)
	if _, taken := s.calls.LoadOrStore(key, cancel); taken {
		cancel(nil)
		return now(refusal(request.ID, protocol.INVALID_REQUEST, "a request with this id is still under way"))
	}
	return func() any {
		defer s.calls.Delete(key)
		defer cancel(nil)
		ctx, hangUp := context.WithCancel(context.Background())
		defer hangUp()
		defer context.AfterFunc(wanted, func() { s.Clock.AfterFunc(grace, hangUp) })()

		reply := message{JSONRPC: protocol.JSONRPC_VERSION, ID: request.ID}
		var err error
		reply.Result, reply.Error, err = s.Endpoint.Relay(ctx, wanted.Done(), string(request.Method), request.Params)
		if request.Method == protocol.MethodToolsList {
			s.lacksTools.Store(err != nil)
		}
		switch {
		case errors.Is(context.Cause(wanted), errCancelled):
			s.giveBack(ctx, request.Params, reply.Result)
			return nil
		case err == nil:
			return reply
		case request.Method == protocol.MethodToolsCall: // a model sees a result, but may not see an error
			return result(request.ID, object{"isError": true, "content": []object{{"type": "text", "text": err.Error()}}})
		}
		return refusal(request.ID, protocol.INTERNAL_ERROR, err.Error())
	}
}

func (s *session) cancel(key string) {
	if cancel, ok := s.calls.Load(key); ok {
		cancel.(context.CancelCauseFunc)(errCancelled)
	}
}

// giveBack releases a todo that a claim won just as it was cancelled. Nobody
// has its lease, so it would sit until that lapsed, and lose an attempt.
func (s *session) giveBack(ctx context.Context, params, result json.RawMessage) {
	tool, claim := gjson.GetBytes(params, "name").Str, gjson.GetBytes(result, "structuredContent")
	token, id := claim.Get("lease_token").Str, cmp.Or(claim.Get("todo.id").Str, claim.Get("id").Str)
	if tool != "claim" && tool != "claim_next" || token == "" {
		return
	}
	if _, err := s.Endpoint.Call(ctx, "release", object{"id": id, "lease_token": token, "summary": "the claim was cancelled"}); err != nil {
		s.Log.Warn("cannot release a cancelled claim; its lease will lapse", "todo", id, "error", err)
	}
}
