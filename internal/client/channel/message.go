package channel

import (
	"encoding/json"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
)

// message is any JSON-RPC message. What it carries stays raw, so that no number
// passes through a float.
type message struct {
	JSONRPC string             `json:"jsonrpc"`
	ID      json.RawMessage    `json:"id,omitempty"`
	Method  protocol.MCPMethod `json:"method,omitempty"`
	Params  json.RawMessage    `json:"params,omitempty"`
	Result  json.RawMessage    `json:"result,omitempty"`
	Error   json.RawMessage    `json:"error,omitempty"`
}

type object = map[string]any

// noID answers a request whose id could not be read.
var noID = json.RawMessage("null")

func result(id json.RawMessage, value object) message {
	raw, _ := json.Marshal(value) // callers give only what encodes
	return message{JSONRPC: protocol.JSONRPC_VERSION, ID: id, Result: raw}
}

func refusal(id json.RawMessage, code int, text string) message {
	raw, _ := json.Marshal(object{"code": code, "message": text}) // these always encode
	return message{JSONRPC: protocol.JSONRPC_VERSION, ID: id, Error: raw}
}

func notification(method protocol.MCPMethod, params json.RawMessage) message {
	return message{JSONRPC: protocol.JSONRPC_VERSION, Method: method, Params: params}
}

// idKey is the same for two spellings of a string, and differs for 1 and "1".
// It is empty for what cannot be a request's id.
func idKey(id gjson.Result) string {
	switch id.Type {
	case gjson.String:
		return `"` + id.Str
	case gjson.Number:
		return id.Raw
	}
	return ""
}
