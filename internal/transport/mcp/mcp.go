// Package mcp serves each endpoint's verbs over streamable HTTP. It keeps no
// sessions, so a client never notices a restart or another replica.
package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/jonboulle/clockwork"
	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/account/oauth"
	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/internal/platform/door"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/flight"
	"github.com/switchboard/switchboard/internal/platform/limit"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/platform/upload"
	"github.com/switchboard/switchboard/internal/platform/version"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/work/doorbell"
	"github.com/switchboard/switchboard/internal/work/hook"
)

// Path is where MCP URLs begin. The endpoint's slug follows, unless an OAuth
// client leaves it to its access token to say which.
const Path = "/mcp"

// Serves reports whether a path, without the base URL's, is an MCP URL's.
func Serves(path string) bool { return path == Path || strings.HasPrefix(path, Path+"/") }

// Handler serves everything under Path.
type Handler struct {
	Config
	tools     map[string]*op.Op
	transport http.Handler
	waits     waits
}

// Config is what a Handler is made of.
type Config struct {
	Endpoints *endpoint.Endpoints
	OAuth     *oauth.Provider
	Doorbells *doorbell.Doorbells
	Hooks     *hook.Hooks
	Door      *door.Door
	Uploads   upload.Reader
	Rate      *limit.Rate
	Clock     clockwork.Clock
	Log       *slog.Logger
}

// New returns a Handler for the operations that are tools.
func New(ops []*op.Op, c Config) *Handler {
	h := &Handler{Config: c, tools: map[string]*op.Op{}}
	h.waits.cancels = map[waitKey][]*context.CancelFunc{}
	hooks := &server.Hooks{}
	// The schemas are slow to make, and most starts of the server never list them.
	listed := sync.OnceValue(func() []protocol.Tool { return describeAll(ops) })
	// A tool filter would hide the rest from calls too, which must say "forbidden".
	hooks.AddAfterListTools(func(ctx context.Context, _ any, _ *protocol.ListToolsRequest, list *protocol.ListToolsResult) {
		list.Tools = slices.DeleteFunc(slices.Clone(listed()), func(t protocol.Tool) bool { return requestOf(ctx).who.May(t.Name) != nil })
	})
	// The library's own option would offer it at initialize too, to revisions that it is not defined for.
	hooks.AddAfterDiscover(func(_ context.Context, _ any, _ *protocol.DiscoverRequest, found *protocol.DiscoverResult) {
		found.Capabilities.Extensions = map[string]any{eventsExtension: struct{}{}}
	})
	s := server.NewMCPServer(wire.ServerName, version.String(),
		server.WithToolCapabilities(false), server.WithInstructions(wire.Instructions), server.WithHooks(hooks),
		server.WithExperimental(map[string]any{wire.DoorbellCapability: struct{}{}}))
	for _, o := range ops {
		if o.IsTool() {
			h.tools[o.Name] = o
			s.AddTool(protocol.Tool{Name: o.Name}, h.tool(o))
		}
	}
	h.transport = server.NewStreamableHTTPServer(s,
		server.WithStateLess(true),
		server.WithDisableStreaming(true),
		// It would refuse a proxy on the same machine; checkOrigin stands in for it.
		server.WithDisableLocalhostProtection(true),
		server.WithStreamableHTTPLogger(slog.New(slog.DiscardHandler)),
	)
	return h
}

// request is what a tool needs of the HTTP request that carries its call.
type request struct {
	who access.Caller
	out *flight.Answer
	// id is the JSON-RPC id, as it was written.
	id string
	// overRate becomes the tool's result: clients do not show the body of a 429.
	overRate error
}

type requestKey struct{}

func requestOf(ctx context.Context) *request {
	r, _ := ctx.Value(requestKey{}).(*request)
	return r
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Origin") != "" && oauth.CrossOrigin(w, r) {
		return
	}
	who, err := h.admit(r)
	if err == nil {
		err = h.Door.Admit(w, r, who.OwnerID())
	}
	switch {
	case err != nil:
		if fault.Is(err, fault.Unauthorized) {
			w.Header().Set("WWW-Authenticate", h.OAuth.Challenge(r))
		}
		fault.Public(h.Log, "mcp", err).Write(w)
	case wantsStream(r):
		if err := h.serveStream(w, r, who); err != nil {
			fault.Public(h.Log, "mcp", err).Write(w)
		}
	case r.Method != http.MethodPost:
		fault.WrongMethod(w, http.MethodPost)
	default:
		out := h.Uploads.Answer(w, who.OwnerID())
		defer out.Close()
		h.servePost(out, r, who)
		out.Send()
	}
}

func (h *Handler) servePost(out *flight.Answer, r *http.Request, who access.Caller) {
	body, err := h.Uploads.ReadInput(r.Context(), who.OwnerID(), r)
	if err != nil {
		fault.Public(h.Log, "mcp", err).Write(out)
		return
	}
	defer body.Release()
	if isBatch(body.Plain) {
		h.serveBatch(out, r, who, body.Plain)
	} else {
		h.serveMessage(out, r, &request{who: who, out: out}, body.Plain)
	}
}

func (h *Handler) admit(r *http.Request) (who access.Caller, err error) {
	var site string
	err = h.Door.Check(r, r.URL.Path+" "+secret.Bearer(r), func() error {
		who, site, err = h.authenticate(r)
		return err
	})
	if origin := r.Header.Get("Origin"); err == nil && origin != site {
		err = checkOrigin(origin, endpoint.Of(who).MCPURL)
	}
	return who, err
}

// authenticate also returns the one other site whose pages may call, if there is one.
func (h *Handler) authenticate(r *http.Request) (who access.Caller, site string, err error) {
	slug, token := text.Clean(strings.TrimPrefix(r.URL.Path[len(Path):], "/")), secret.Bearer(r)
	switch {
	case oauth.IsAccessToken(token):
		return h.OAuth.Authenticate(r.Context(), slug, token)
	case slug == "":
		err = fault.New(fault.Unauthorized, "this URL takes an OAuth access token; with an endpoint's own token, add its slug to the URL")
	default:
		who, err = h.Endpoints.Authenticate(r.Context(), slug, token)
	}
	return who, "", err
}

// serveMessage answers one JSON-RPC message. It changes r's headers.
func (h *Handler) serveMessage(w http.ResponseWriter, r *http.Request, call *request, body []byte) {
	call.overRate = h.Rate.Take(call.who.EndpointID(), h.Clock.Now())
	if plain := parsePlain(r.Header, body); plain != nil && h.tools[plain.Params.Name] != nil {
		call.id = string(plain.ID)
		result, refusal := h.call(r.Context(), call, h.tools[plain.Params.Name], plain.Params.Arguments)
		plain.answer(w, result, refusal)
		return
	}
	switch method := protocol.MCPMethod(gjson.GetBytes(body, "method").Str); {
	case method == protocol.MethodNotificationCancelled:
		h.waits.cancel(waitKey{call.who.EndpointID(), gjson.GetBytes(body, "params.requestId").Raw})
		w.WriteHeader(http.StatusAccepted)
	case call.overRate != nil && method != protocol.MethodToolsCall:
		fault.Public(h.Log, "mcp", call.overRate).Write(w)
	case isEventsRequest(r.Header, method, body):
		h.serveEvents(w, r, call.who, method, body)
	default:
		call.id = gjson.GetBytes(body, "id").Raw
		r.Header.Set("Content-Type", "application/json") // curl -d calls it a form
		r.Header.Del(server.HeaderKeySessionID)          // clients that sent the same one would share request ids
		r = r.WithContext(context.WithValue(r.Context(), requestKey{}, call))
		r.Body = io.NopCloser(bytes.NewReader(body))
		h.transport.ServeHTTP(w, r)
	}
}

func (h *Handler) tool(o *op.Op) server.ToolHandlerFunc {
	return func(ctx context.Context, call protocol.CallToolRequest) (*protocol.CallToolResult, error) {
		return wire.ToolResult(h.call(ctx, requestOf(ctx), o, call.Params.RawArguments)), nil
	}
}

// call returns the operation's result, or else its refusal.
func (h *Handler) call(ctx context.Context, r *request, o *op.Op, input []byte) (result []byte, refusal *fault.Error) {
	args, err := op.ParseArgs(input)
	err = cmp.Or(r.overRate, err)
	if err == nil && o.ReadOnly {
		err = r.out.BeginRead(ctx)
	}
	if err == nil {
		if args["wait_seconds"] != nil {
			var done func()
			ctx, done = h.waits.begin(ctx, waitKey{r.who.EndpointID(), r.id})
			defer done()
		}
		result, err = o.Call(ctx, r.who, args)
	}
	if err != nil {
		return nil, fault.Public(h.Log, o.Name, err)
	}
	return result, nil
}

// refusalData is the problem that the HTTP API would answer with.
func refusalData(e *fault.Error) json.RawMessage {
	data, _ := json.Marshal(e.Problem()) // strings and a number always encode
	return data
}
