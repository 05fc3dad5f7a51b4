package wire

import (
	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

// ToolResult is the answer to a tool's call: its refusal if there is one, and else its result, which is JSON.
func ToolResult(result []byte, refusal *fault.Error) *protocol.CallToolResult {
	if refusal != nil {
		refused := protocol.NewToolResultError(refusal.Error())
		refused.Meta = protocol.NewMetaFromMap(map[string]any{RefusalKey: refusal.Problem()})
		return refused
	}
	// The text repeats the result for clients from before structured content.
	return &protocol.CallToolResult{Content: []protocol.Content{protocol.NewTextContent(string(result))}, RawStructuredContent: result}
}
