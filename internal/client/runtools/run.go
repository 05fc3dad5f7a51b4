package runtools

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/version"
	"github.com/switchboard/switchboard/internal/wire"
)

// Run is the tools of one attempt.
type Run struct {
	TodoID, LeaseToken string
	// CanFinish offers finish, for an agent whose exit status says nothing.
	CanFinish bool
	// Verbs returns what the endpoint is granted, and Call calls one of them for it.
	Verbs func(context.Context) ([]string, error)
	Call  func(ctx context.Context, verb string, in any) ([]byte, error)
	// Mask hides the secrets in what goes to the server.
	Mask func(string) string

	finished atomic.Pointer[Finish]
	once     sync.Once
	handler  http.Handler
}

// relayed is a verb of the endpoint's, narrowed to the run's todo.
type relayed struct {
	name, doc, schema string
	// input makes the verb's input of the tool's arguments, of which it passes on only those that it names.
	input func(r *Run, arguments []byte) (any, error)
}

var relayedTools = []relayed{
	{"read_payload", "Read the todo's payload, for what its brief leaves out.",
		`{"type":"object","properties":{"path":{"type":"string","description":"Only this part, such as pull_request.labels."},` +
			`"offset":{"type":"integer","description":"The next_offset of the part before."}}}`,
		func(r *Run, arguments []byte) (any, error) {
			var in wire.ReadInput
			err := json.Unmarshal(arguments, &in)
			in.ID = r.TodoID
			return in, err
		}},
	{"notify_owner", "Send your owner a one-line message, which may reach their phone. No reply comes back.",
		`{"type":"object","required":["title"],"properties":{"title":{"type":"string"},"severity":{"type":"string","enum":["low","normal","high"]}}}`,
		func(r *Run, arguments []byte) (any, error) {
			var in wire.NotifyInput
			err := json.Unmarshal(arguments, &in)
			in.Endpoint, in.TodoID = "", r.TodoID
			return in, err
		}},
	{"read_diff", "Read the diff of the todo's pull request. While a page has next_offset, more follows.",
		`{"type":"object","properties":{"offset":{"type":"integer","description":"The next_offset of the page before."}}}`,
		func(r *Run, arguments []byte) (any, error) {
			var in wire.DiffInput
			err := json.Unmarshal(arguments, &in)
			in.ID = r.TodoID
			return in, err
		}},
	{"reply", "Comment on the todo's pull request or issue. A todo has one reply: another call replaces its text.",
		`{"type":"object","required":["body"],"properties":{"body":{"type":"string","description":"Markdown, at most 16 KiB."}}}`,
		func(r *Run, arguments []byte) (any, error) {
			var in wire.ReplyInput
			err := json.Unmarshal(arguments, &in)
			// JSON has many spellings of a secret, so the decoded text is masked too.
			in.ID, in.LeaseToken, in.Body = r.TodoID, r.LeaseToken, r.Mask(in.Body)
			return in, err
		}},
}

// Names is every tool that a run can have.
func Names() []string {
	names := []string{finishTool.Name}
	for _, tool := range relayedTools {
		names = append(names, tool.name)
	}
	return names
}

// ServeHTTP builds the MCP server at the first request, since most commands make none.
func (r *Run) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.once.Do(func() {
		hooks := &server.Hooks{}
		hooks.AddAfterListTools(func(ctx context.Context, _ any, _ *protocol.ListToolsRequest, list *protocol.ListToolsResult) {
			if verbs, err := r.Verbs(ctx); err == nil { // or else each call finds out for itself
				list.Tools = slices.DeleteFunc(slices.Clone(list.Tools), func(t protocol.Tool) bool {
					return t.Name != finishTool.Name && !slices.Contains(verbs, t.Name)
				})
			}
		})
		s := server.NewMCPServer(wire.ServerName, version.String(), server.WithToolCapabilities(false), server.WithHooks(hooks))
		if r.CanFinish {
			s.AddTool(annotated(finishTool), answering(r.finish))
		}
		for _, tool := range relayedTools {
			s.AddTool(annotated(protocol.NewToolWithRawSchema(tool.name, tool.doc, json.RawMessage(tool.schema))),
				answering(func(ctx context.Context, arguments []byte) ([]byte, error) { return r.relay(ctx, tool, arguments) }))
		}
		r.handler = server.NewStreamableHTTPServer(s, server.WithStateLess(true), server.WithDisableStreaming(true),
			server.WithStreamableHTTPLogger(slog.New(slog.DiscardHandler)))
	})
	r.handler.ServeHTTP(w, request)
}

func annotated(tool protocol.Tool) protocol.Tool {
	tool.Annotations = wire.Annotations(tool.Name, strings.HasPrefix(tool.Name, "read_"))
	return tool
}

// relay checks the grant itself, since a worker with its owner's key would be refused nothing.
func (r *Run) relay(ctx context.Context, tool relayed, arguments []byte) ([]byte, error) {
	in, err := tool.input(r, []byte(r.Mask(string(arguments))))
	if err != nil {
		return nil, fault.New(fault.InvalidArgument, "%v", err)
	}
	verbs, err := r.Verbs(ctx)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(verbs, tool.name) {
		return nil, fault.New(fault.Forbidden, "%s is not granted to this endpoint; its owner can grant it", tool.name)
	}
	return r.Call(ctx, tool.name, in)
}

// answering gives results and refusals the form that the server's own have.
func answering(call func(ctx context.Context, arguments []byte) ([]byte, error)) server.ToolHandlerFunc {
	return func(ctx context.Context, request protocol.CallToolRequest) (*protocol.CallToolResult, error) {
		arguments := []byte(request.Params.RawArguments)
		if len(arguments) == 0 {
			arguments = []byte("{}")
		}
		result, err := call(ctx, arguments)
		if err != nil {
			return wire.ToolResult(nil, fault.Public(slog.New(slog.DiscardHandler), request.Params.Name, err)), nil
		}
		return wire.ToolResult(result, nil), nil
	}
}
