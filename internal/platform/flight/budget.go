// Package flight is the one budget for the bytes of requests and answers. Bytes
// that wait for the network are in memory while their owner's share has room, and
// else in a temporary file, so a slow client holds up nobody. Bytes that are worked
// on must be in memory, and wait for it in their owner's turn.
package flight

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/heap"
	"github.com/switchboard/switchboard/internal/platform/limit"
)

const (
	// free is the most that a body or an answer holds without being counted. It is
	// less than its connection costs.
	free = 16 << 10
	// Small is the most that a body holds in memory while it arrives.
	Small = 128 << 10
	// Usual is the most that all but a few real bodies take. Up to it, a body never waits behind a larger one.
	Usual = 1 << 20
	// longestWait is long because most senders never retry, and a body that has
	// arrived is stored even if its sender has stopped waiting.
	longestWait = 2 * time.Minute
)

// ErrNoTurn ends a wait for memory that has lasted too long.
var ErrNoTurn = &fault.Error{Code: fault.Unavailable, Message: "too many large bodies at once", RetryAfter: 30 * time.Second}

// Budget is one server's. Whoever holds a part of it may wait only for a part
// that is listed later, so no two calls can wait for each other.
type Budget struct {
	// Company is the server's one.
	Company *limit.Company
	// passing is memory for what waits for the network, and unread is disk for
	// answers that found none. Nobody waits for either.
	passing, unread limit.Turns
	// inputs is memory for calls' arguments, which decoding copies several times.
	inputs limit.Turns
	// making is places for reads, whose size is not known until they are made.
	making limit.Turns
	// usual and huge are memory for payloads. huge has room for one of the largest.
	usual, huge limit.Turns

	unsent *prometheus.CounterVec
}

// NewBudget returns a Budget with nothing in flight.
func NewBudget(metrics prometheus.Registerer, company *limit.Company) *Budget {
	b := &Budget{
		Company: company,
		passing: limit.Turns{Total: 8 << 20, Each: 6 << 20},
		unread:  limit.Turns{Total: 1 << 30, Each: 512 << 20},
		inputs:  limit.Turns{Total: 2 << 20, Each: 1 << 20},
		making:  limit.Turns{Total: 3, Each: 2},
		usual:   limit.Turns{Total: 6 << 20, Each: 4 << 20, Company: company},
		huge:    limit.Turns{Total: 28 << 20, Each: 28 << 20, Company: company},
		unsent: promauto.With(metrics).NewCounterVec(prometheus.CounterOpts{
			Name: "switchboard_answers_unsent_total", Help: "Answers that were refused for lack of room, or whose reader was too slow.",
		}, []string{"cause"}),
	}
	limit.Watch(metrics, map[string]*limit.Turns{
		"passing": &b.passing, "unread": &b.unread, "inputs": &b.inputs, "reads": &b.making, "payloads": &b.usual, "huge_payloads": &b.huge,
	})
	return b
}

// Reserve waits until an owner's stored payload of the given size may be in memory.
func (b *Budget) Reserve(ctx context.Context, ownerID string, size int64) (release func(), err error) {
	if size <= Small {
		return func() {}, nil
	}
	return b.ReserveBody(ctx, ownerID, size, 1)
}

// ReserveBody is Reserve for a payload that has arrived into a file. It counts
// small ones too, since any number of them may be waiting there. If its copies
// come to more than the bound has, it gets the bound to itself.
func (b *Budget) ReserveBody(ctx context.Context, ownerID string, size, copies int64) (release func(), err error) {
	if size <= Usual {
		return Wait(ctx, &b.usual, ownerID, size*copies)
	}
	if release, err = Wait(ctx, &b.huge, ownerID, size*copies); err == nil {
		heap.MakeRoom(size * copies)
	}
	return release, err
}

// ReserveInput is ReserveBody for a call's arguments. The call may then wait for a payload.
func (b *Budget) ReserveInput(ctx context.Context, ownerID string, size int64) (release func(), err error) {
	return Wait(ctx, &b.inputs, ownerID, size)
}

// Wait takes n in the owner's turn, for a body. It gives up after two minutes.
func Wait(ctx context.Context, from *limit.Turns, ownerID string, n int64) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	if release, err = from.Take(ctx, ownerID, n); err != nil {
		return nil, ErrNoTurn
	}
	return release, nil
}
