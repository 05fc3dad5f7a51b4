package main

import (
	"encoding/json"
	"io"
	"log"
	"maps"
	"net/http"
	"sync"
	"time"
)

const (
	maxBody = 64 << 10
	// remember covers all the time in which verify accepts one timestamp.
	remember = 10 * time.Minute
)

// hook takes notifications. It does no work itself, so it answers at once.
type hook struct {
	secret string
	// woken holds one signal, which is enough: a drain takes all that is pending.
	woken chan struct{}

	mu   sync.Mutex
	seen map[string]time.Time
}

func newHook(secret string) *hook {
	return &hook{secret: secret, woken: make(chan struct{}, 1), seen: map[string]time.Time{}}
}

func (h *hook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		return // a 200, for whoever waits for the receiver to be up
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil || !verify(h.secret, r.Header, body) {
		log.Print("refused a call with a bad signature or timestamp")
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	// The answer leaves before the work starts, which under -once ends the process.
	w.Header().Set("Content-Length", "0")
	w.WriteHeader(http.StatusAccepted)
	_ = http.NewResponseController(w).Flush()

	if h.isNew(r.Header.Get("webhook-id")) {
		var notice struct{ Type, Reason string }
		_ = json.Unmarshal(body, &notice) // only for the log: every type means "look at the queue"
		log.Printf("woken by %s (%s)", notice.Type, notice.Reason)
		h.wake()
	}
}

// isNew is false for a retry or a replay.
func (h *hook) isNew(id string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.seen, func(_ string, at time.Time) bool { return time.Since(at) > remember })
	_, repeat := h.seen[id]
	h.seen[id] = time.Now()
	return !repeat
}

func (h *hook) wake() {
	select {
	case h.woken <- struct{}{}:
	default:
	}
}
