package outbox

import (
	"context"
	"sync"
	"time"

	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/db"
)

const (
	// SweepEvery is how often Sweep should run. An event on this replica does not wait for it.
	SweepEvery = time.Second
	// sendTimeout is generous because Apprise answers only after its own calls.
	sendTimeout = 20 * time.Second
	// closeGrace is how long a shutdown lets calls go on.
	closeGrace = 2 * time.Second
)

// Sender drains the outbox. Each sink with work gets a goroutine of its own,
// so one that hangs delays no other.
type Sender struct {
	*Outbox
	// open ends when no more messages may be claimed, and calls when those under way must stop.
	open, calls      context.Context
	stop, abortCalls context.CancelFunc
	running          sync.WaitGroup

	mu sync.Mutex
	// draining has an entry for each sink's goroutine. It is true if that must look once more.
	draining map[string]bool
}

// StartSender starts to send what is raised on this replica. Call Sweep
// regularly for the rest, and Close at the end.
func (n *Outbox) StartSender(ctx context.Context) *Sender {
	s := &Sender{Outbox: n, draining: map[string]bool{}}
	s.calls, s.abortCalls = context.WithCancel(context.WithoutCancel(ctx))
	s.open, s.stop = context.WithCancel(s.calls)
	s.running.Go(func() {
		for {
			select {
			case <-n.kicked:
				_ = s.Sweep(s.open) // the regular sweep reports a failure, and makes up for it
				n.metrics.busy.Dec()
			case <-s.open.Done():
				return
			}
		}
	})
	return s
}

// Sweep starts on every sink that has something due.
func (s *Sender) Sweep(ctx context.Context) error {
	now := db.Now(s.Clock)
	sinkIDs, err := db.Values[string](ctx, s.DB, `SELECT id FROM sinks s WHERE enabled AND COALESCE(busy_until, 0) <= $1
		AND ((SELECT MIN(due_at) FROM notifications WHERE sink_id = s.id AND due_at IS NOT NULL) <= $1 OR `+lastMissOf("s.id")+` <= $2)`,
		now, now.Add(-retryMissedAfter))
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sinkID := range sinkIDs {
		_, running := s.draining[sinkID]
		s.draining[sinkID] = running
		if !running {
			s.metrics.busy.Inc()
			s.running.Go(func() { s.drain(sinkID) })
		}
	}
	return err
}

func (s *Sender) drain(sinkID string) {
	defer s.metrics.busy.Dec()
	for {
		sent, err := s.sendNext(sinkID)
		if err != nil && s.open.Err() == nil {
			s.Log.Error("cannot send to a sink", "sink", sinkID, "error", err)
		}
		if (!sent || err != nil) && !s.lookAgain(sinkID) {
			return
		}
	}
}

func (s *Sender) lookAgain(sinkID string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	again := s.draining[sinkID]
	s.draining[sinkID] = false
	if !again {
		delete(s.draining, sinkID)
	}
	return again
}

// sendNext reports whether there was a message to send.
func (s *Sender) sendNext(sinkID string) (bool, error) {
	d, err := s.claim(s.open, sinkID)
	if err != nil || d == nil {
		return false, err
	}
	result := s.send(s.calls, d.target, s.compose(s.calls, d))
	outcome, err := s.finish(context.WithoutCancel(s.calls), d, result)
	if err != nil {
		return true, err // it is sent again when the lease has run out
	}
	s.metrics.messages.WithLabelValues(d.sink.Kind, outcome).Inc()
	if outcome != stateSent {
		s.Log.Warn("a sink did not take a message", "sink", sinkID, "kind", d.sink.Kind, "error", result.Class, "outcome", outcome)
	}
	return true, nil
}

func (n *Outbox) send(ctx context.Context, t target, m sink.Message) sink.Result {
	m.Board = n.BaseURL
	return n.timed(ctx, func(ctx context.Context) sink.Result { return t.Service.Send(ctx, n.Client, t.Account, t.options, m) })
}

func (n *Outbox) timed(ctx context.Context, call func(context.Context) sink.Result) sink.Result {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer n.Clock.AfterFunc(sendTimeout, cancel).Stop()
	return call(ctx)
}

// Close lets calls finish for a moment. What is not sent stays in the outbox.
// Call it once Sweep has returned.
func (s *Sender) Close() {
	s.stop()
	defer time.AfterFunc(closeGrace, s.abortCalls).Stop()
	s.running.Wait()
	s.abortCalls()
}
