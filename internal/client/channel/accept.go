package channel

import (
	"encoding/json"
	"slices"
	"sync"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/platform/version"
	"github.com/switchboard/switchboard/internal/wire"
)

// answer waits for the reply to something that was accepted, and returns it, or
// nil if it was cancelled. Accepting never waits and goes in the input's order,
// so a cancellation always finds the request before it.
type answer func() any

func now(m message) answer { return func() any { return m } }

// acceptLine returns nil if the line gets no reply. Batches belong to the
// revision 2025-03-26.
func (s *session) acceptLine(line []byte) answer {
	if !json.Valid(line) {
		return now(refusal(noID, protocol.PARSE_ERROR, "each line must be one JSON-RPC message"))
	}
	var batch []json.RawMessage
	if json.Unmarshal(line, &batch) != nil || len(batch) == 0 {
		return s.accept(line)
	}
	replies := make([]any, len(batch))
	var answering sync.WaitGroup
	for i, raw := range batch {
		if answer := s.accept(raw); answer != nil {
			answering.Go(func() { replies[i] = answer() })
		}
	}
	return func() any {
		answering.Wait()
		replies = slices.DeleteFunc(replies, func(reply any) bool { return reply == nil })
		if len(replies) == 0 {
			return nil
		}
		return replies
	}
}

func (s *session) accept(raw []byte) answer {
	var m message
	wellFormed := json.Unmarshal(raw, &m) == nil && m.JSONRPC == protocol.JSONRPC_VERSION
	key, params := idKey(gjson.ParseBytes(m.ID)), gjson.ParseBytes(m.Params)
	switch {
	case m.Method == "" && (m.Result != nil || m.Error != nil): // a response, though nothing was asked
		return nil
	case wellFormed && m.Method != "" && m.ID == nil:
		s.notified(m.Method, params)
		return nil
	case key == "":
		return now(refusal(noID, protocol.INVALID_REQUEST, "a request is an object whose id is a string or a number"))
	case !wellFormed || m.Method == "":
		return now(refusal(m.ID, protocol.INVALID_REQUEST, `a request needs "jsonrpc": "2.0" and a method`))
	case m.Params != nil && !params.IsObject() && params.Type != gjson.Null:
		return now(refusal(m.ID, protocol.INVALID_PARAMS, "params must be an object"))
	case m.Method == protocol.MethodInitialize:
		return now(result(m.ID, greeting(params.Get("protocolVersion").Str)))
	case m.Method == protocol.MethodServerDiscover || protocol.IsModernProtocol(params.Get("_meta."+gjson.Escape(protocol.MetaKeyProtocolVersion)).Str):
		// Claude Code takes no server of that revision for a channel. This is an older
		// server's error: the revision's own would tell a client not to fall back.
		return now(refusal(m.ID, protocol.METHOD_NOT_FOUND, "this server speaks revisions up to "+protocol.LATEST_LEGACY_PROTOCOL_VERSION+"; begin with initialize"))
	case m.Method == protocol.MethodPing:
		return now(result(m.ID, object{}))
	case m.Method == protocol.MethodToolsList || m.Method == protocol.MethodToolsCall:
		return s.relay(key, m)
	}
	return now(refusal(m.ID, protocol.METHOD_NOT_FOUND, "this server has only tools"))
}

func (s *session) notified(method protocol.MCPMethod, params gjson.Result) {
	switch method {
	case protocol.MethodNotificationInitialized:
		s.listening.Do(func() { s.running.Go(s.listen) })
	case protocol.MethodNotificationCancelled:
		s.cancel(idKey(params.Get("requestId")))
	}
}

func greeting(revision string) object {
	return object{
		"protocolVersion": protocol.NegotiateLegacyVersion(revision),
		"serverInfo":      object{"name": wire.ServerName, "version": version.String()},
		"instructions":    wire.Instructions,
		"capabilities": object{
			"tools":        object{"listChanged": true},
			"experimental": object{wire.DoorbellCapability: object{}},
		},
	}
}
