package mcp

import (
	"net/http"
	"strings"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/platform/door"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/sse"
	"github.com/switchboard/switchboard/internal/wire"
)

// firstStreamless is the revision that did away with the GET stream.
const firstStreamless = "2026-07-28"

func wantsStream(r *http.Request) bool {
	return r.Method == http.MethodGet && r.Header.Get("MCP-Protocol-Version") < firstStreamless &&
		strings.Contains(strings.ToLower(strings.Join(r.Header.Values("Accept"), ",")), "text/event-stream")
}

// serveStream sends doorbells until the client leaves or its token ends. Events
// have no ids, since there is nothing to resume: a client that comes back is
// rung for whatever is still pending.
func (h *Handler) serveStream(w http.ResponseWriter, r *http.Request, who access.Caller) error {
	if err := h.Rate.Take(who.EndpointID(), h.Clock.Now()); err != nil {
		return err
	}
	if err := door.MayStay(r.Context()); err != nil {
		return err
	}
	client, detach, err := h.Doorbells.Attach(who, r.Header.Get(wire.ChannelHeader) != "")
	if err != nil {
		return err
	}
	defer detach()
	events := sse.Start(w)
	idle := h.Clock.NewTicker(wire.KeepAlive)
	defer idle.Stop()
	for there := events.Ping(); there; {
		select {
		case notice := <-client.Rings:
			there = events.Send("message", map[string]any{"jsonrpc": "2.0", "method": wire.DoorbellMethod, "params": notice})
		case <-idle.Chan():
			if _, err := h.Endpoints.Refresh(r.Context(), who); fault.Is(err, fault.Forbidden) {
				return nil
			}
			there = events.Ping()
		case <-client.Gone:
			return nil
		case <-r.Context().Done():
			return nil
		}
	}
	return nil
}
