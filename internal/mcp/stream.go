package mcp

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/doorbell"
	"github.com/switchboard/switchboard/internal/endpoint"
	"github.com/switchboard/switchboard/internal/fault"
)

const (
	// ChannelHeader marks the stream of a client that acts on doorbells.
	ChannelHeader = "Switchboard-Channel"
	// KeepAlive is the longest that a stream stays silent. It is well under the
	// minute after which proxies give up, and lets a client notice a dead link.
	KeepAlive = 20 * time.Second

	// firstStreamless is the revision that did away with the GET stream.
	firstStreamless = "2026-07-28"
	writeTimeout    = 15 * time.Second
)

func wantsStream(r *http.Request) bool {
	return r.Method == http.MethodGet && r.Header.Get("MCP-Protocol-Version") < firstStreamless &&
		strings.Contains(strings.ToLower(strings.Join(r.Header.Values("Accept"), ",")), "text/event-stream")
}

// serveStream sends doorbells until the client leaves or its token ends. Events
// have no ids, since there is nothing to resume: a client that comes back is
// rung for whatever is still pending.
func (h *Handler) serveStream(w http.ResponseWriter, r *http.Request, who endpoint.Caller) error {
	if err := h.rate.Take(who.Agent.ID, h.clock.Now()); err != nil {
		return err
	}
	client, detach, err := h.doorbells.Attach(who, r.Header.Get(ChannelHeader) != "")
	if err != nil {
		return err
	}
	defer detach()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store, no-transform")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold events back
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Time{})
	// Over HTTP/2 a deadline that passes ends the stream, even between writes.
	send := func(event string) bool {
		_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
		_, err := io.WriteString(w, event)
		return err == nil && control.Flush() == nil && control.SetWriteDeadline(time.Time{}) == nil
	}
	idle := h.clock.NewTicker(KeepAlive)
	defer idle.Stop()
	const comment = ":\n\n"
	for event := comment; send(event); {
		select {
		case notice := <-client.Rings:
			params, _ := json.Marshal(notice) // text always encodes
			event = fmt.Sprintf("event: message\ndata: {\"jsonrpc\":\"2.0\",\"method\":%q,\"params\":%s}\n\n", doorbell.Method, params)
		case <-idle.Chan():
			if _, err := h.endpoints.Refresh(r.Context(), who); fault.Is(err, fault.Forbidden) {
				return nil
			}
			event = comment
		case <-client.Gone:
			return nil
		case <-r.Context().Done():
			return nil
		}
	}
	return nil
}
