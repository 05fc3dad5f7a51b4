package web

import (
	"crypto/sha256"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/switchboard/switchboard/internal/platform/door"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/sse"
)

const (
	eventStream = "text/event-stream"
	// maxStreams is per person and replica. A tab that is hidden has none.
	maxStreams = 16

	// A page is rendered again after shortestRest, or after restFactor times as
	// long as it took, so that watching a heavy page costs a small share of a core.
	shortestRest = time.Second
	restFactor   = 20
	keepAlive    = 20 * time.Second
)

// Close ends every live stream, now and from now on.
func (b *Board) Close() { b.end() }

// asksForStream reports whether the request is for a page's live stream. That
// need not have what is outside the page's live parts, and is dear to read.
func (v *visit) asksForStream() bool { return v.Header.Get("Accept") == eventStream }

// showLive serves what build returns, as a document or as a live stream.
func (v *visit) showLive(pattern string, build func(*visit) page) error {
	v.Streams = true
	if v.asksForStream() {
		return v.stream(build)
	}
	defer prometheus.NewTimer(v.board.pageSeconds.WithLabelValues(pattern)).ObserveDuration()
	return v.show(http.StatusOK, build(v))
}

// stream sends the page whenever it differs from the last time. Rendering it
// afresh needs no signal from the write path or from other replicas, misses no
// kind of change, and checks the visitor's access each time.
func (v *visit) stream(build func(*visit) page) error {
	if err := door.MayStay(v.Context()); err != nil {
		return err
	}
	b := v.board
	entry, _ := b.streams.LoadOrStore(v.Person.ID, new(atomic.Int32))
	open := entry.(*atomic.Int32)
	defer open.Add(-1)
	if open.Add(1) > maxStreams {
		return fault.New(fault.RateLimited, "you have %d live pages open", maxStreams)
	}
	started := time.Now()
	html, err := v.render(build(v))
	if err != nil {
		return err
	}
	b.openStreams.Inc()
	defer b.openStreams.Dec()
	events := sse.Start(v.w)
	var sent [sha256.Size]byte
	for quietSince := b.Clock.Now(); ; {
		rest := b.Clock.After(max(shortestRest, restFactor*time.Since(started)))
		sum := sha256.Sum256(html)
		changed := sum != sent
		if changed || b.Clock.Since(quietSince) >= keepAlive {
			sent, quietSince = sum, b.Clock.Now()
			if changed && !events.Send("page", string(html)) || !changed && !events.Ping() {
				return nil
			}
		}
		v.out.EndRead()
		select {
		case <-rest:
		case <-b.life.Done():
			return nil
		case <-v.Context().Done():
			return nil
		}
		started = time.Now()
		html, err = v.renderAgain(build)
		if err != nil {
			if fault.Is(err, fault.Unauthorized) || fault.Is(err, fault.Forbidden) || fault.Is(err, fault.NotFound) {
				events.Send("gone", nil) // the page loads itself again, and so shows why
			}
			return nil
		}
	}
}

func (v *visit) renderAgain(build func(*visit) page) ([]byte, error) {
	if err := v.identify(); err != nil {
		return nil, err
	}
	if err := v.out.BeginRead(v.Context()); err != nil {
		return nil, err
	}
	return v.render(build(v))
}
