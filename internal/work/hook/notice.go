package hook

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/work/queue"
)

// The types of notification, and the reasons for each.
const (
	typeReady      = "todo.ready"
	reasonCreated  = "created"
	reasonRequeued = "requeued"

	typeBacklog   = "todos.backlog"
	reasonCatchUp = "catch_up"
	reasonStalled = "stalled"
)

// notice is a notification that is yet to be sent. Hooks share it, so it never changes.
type notice struct {
	kind, reason string
	// since is when the oldest work that it speaks for became ready.
	since time.Time
	todo  queue.Ready // for typeReady
}

func readyNotice(todo queue.Ready) *notice {
	n := &notice{kind: typeReady, reason: reasonCreated, since: todo.At, todo: todo}
	if todo.Requeued {
		n.reason = reasonRequeued
	}
	return n
}

// concerns reports whether a hook with the scope should get the notice.
func (n *notice) concerns(scope []string) bool {
	if n.kind == typeBacklog {
		return len(scope) > 0
	}
	return slices.Contains(scope, n.todo.Queue)
}

type readyBody struct {
	Type      string    `json:"type"`
	Reason    string    `json:"reason"`
	TodoID    string    `json:"todo_id"`
	Queue     string    `json:"queue"`
	Kind      string    `json:"kind"`
	Source    string    `json:"source"`
	Summary   string    `json:"summary"`
	Endpoint  string    `json:"endpoint"`
	Attempt   int       `json:"attempt"`
	CreatedAt time.Time `json:"created_at"`
}

type backlogBody struct {
	Type                 string    `json:"type"`
	Reason               string    `json:"reason"`
	Endpoint             string    `json:"endpoint"`
	Pending              int       `json:"pending"`
	Queues               []string  `json:"queues"`
	OldestPendingSeconds int       `json:"oldest_pending_seconds"`
	CreatedAt            time.Time `json:"created_at"`
}

// body is what to send to the hook, or nil if the work that the notice speaks
// for is no longer pending.
func (d *Dispatcher) body(ctx context.Context, r *row, n *notice, now time.Time) ([]byte, error) {
	if n.kind == typeReady {
		t := n.todo
		return json.Marshal(readyBody{n.kind, n.reason, t.TodoID, t.Queue, t.Kind, t.Source, t.Title, r.slug, t.Attempt, t.At})
	}
	b, err := d.Queue.Backlog(ctx, r.endpointID, r.scope(now))
	if err != nil || b.Pending == 0 || b.Newest.Before(n.since) {
		return nil, err
	}
	waited := int(max(now.Sub(b.Oldest), 0).Seconds())
	return json.Marshal(backlogBody{n.kind, n.reason, r.slug, b.Pending, b.Queues, waited, now})
}
