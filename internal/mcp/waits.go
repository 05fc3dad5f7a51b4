package mcp

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/switchboard/switchboard/internal/op"
)

// waits lets a client call off a waiting claim, which would otherwise lease a
// todo to nobody. The library must not see cancellations: without sessions it
// goes by the request id alone, so one owner could end another's call. Clients
// of one endpoint may still share an id; their waits then all end, as empty.
type waits struct {
	mu      sync.Mutex
	cancels map[waitKey][]*context.CancelFunc
}

type waitKey struct{ endpointID, requestID string }

func (ws *waits) begin(ctx context.Context, key waitKey) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.cancels == nil {
		ws.cancels = map[waitKey][]*context.CancelFunc{}
	}
	ws.cancels[key] = append(ws.cancels[key], &cancel)
	return ctx, func() {
		cancel()
		ws.mu.Lock()
		defer ws.mu.Unlock()
		ws.cancels[key] = slices.DeleteFunc(ws.cancels[key], func(c *context.CancelFunc) bool { return c == &cancel })
		if len(ws.cancels[key]) == 0 {
			delete(ws.cancels, key)
		}
	}
}

func (ws *waits) cancel(key waitKey) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, cancel := range ws.cancels[key] {
		(*cancel)()
	}
}

// waitOutside serves a call that may wait. Inside the library it would hold
// 40 KB more for as long as it waits, so the library sees it twice: first to
// refuse it before anything is claimed, and then to answer with its result.
func (h *Handler) waitOutside(w http.ResponseWriter, r *http.Request, call *request, body []byte) {
	var accepted *op.Op
	var input []byte
	call.instead = func(o *op.Op, in []byte) ([]byte, error) {
		accepted, input = o, in
		return []byte("{}"), nil
	}
	h.pass(&recorder{header: http.Header{}}, r, body)
	if call.instead = nil; accepted != nil {
		ctx, done := h.waits.begin(r.Context(), waitKey{call.who.Agent.ID, call.id})
		result, err := h.call(ctx, accepted, input)
		done()
		call.instead = func(*op.Op, []byte) ([]byte, error) { return result, err }
	}
	h.pass(w, r, body)
}
