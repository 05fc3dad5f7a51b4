package mcp

import (
	"context"
	"slices"
	"sync"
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
