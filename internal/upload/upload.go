// Package upload reads request bodies of up to 25 MiB with bounded memory.
package upload

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/semaphore"

	"github.com/switchboard/switchboard/internal/fault"
)

const (
	// Max is the largest body, before and after inflating.
	Max = 25 << 20
	// smallBody is the most that an upload holds in memory while it arrives.
	smallBody = 128 << 10
	// largeBudget bounds the large bodies that are in memory at once.
	largeBudget = 32 << 20
	// maxInflating bounds the disk that small, unverified requests can fill.
	maxInflating = 2
	// budgetWait is long because most senders never retry, and a body that has
	// arrived is stored even if its sender has stopped waiting.
	budgetWait = 2 * time.Minute
)

var errTooLarge = fault.New(fault.TooLarge, "the body may be at most 25 MiB, after inflating")

// Reader is shared by all that take large bodies. A large body arrives into a
// temporary file, and only then waits for its share of the budget, so a slow
// upload holds up no other key, and small deliveries never wait at all.
type Reader struct {
	budget, inflating *semaphore.Weighted
	slots             *slots
}

// NewReader returns a Reader with a budget of its own.
func NewReader() Reader {
	return Reader{semaphore.NewWeighted(largeBudget), semaphore.NewWeighted(maxInflating), &slots{byKey: map[string]*keySlots{}}}
}

// Body is a request's content in memory. Call Release when it is no longer needed.
type Body struct {
	Plain []byte
	// gzipped is the body as it was sent, if it was compressed.
	gzipped []byte
	Release func()
}

// Forms returns what the signature may cover: senders differ on whether they
// sign before or after compressing.
func (b Body) Forms() [][]byte {
	if b.gzipped == nil {
		return [][]byte{b.Plain}
	}
	return [][]byte{b.Plain, b.gzipped}
}

// Read returns the body of r, inflated if need be. key is whom it is for.
func (bs Reader) Read(ctx context.Context, key string, r *http.Request) (Body, error) {
	if r.ContentLength > Max {
		return Body{}, errTooLarge
	}
	var plain, gzipped spool
	defer plain.discard()
	defer gzipped.discard()
	slot := func() (func(), error) { return bs.slots.take(ctx, key) }

	switch strings.ToLower(r.Header.Get("Content-Encoding")) {
	case "", "identity", "utf-8", "utf8": // some senders mistake it for the charset
		if err := plain.fill(r.Body, r.ContentLength, slot); err != nil {
			return Body{}, err
		}
	case "gzip", "x-gzip":
		if err := gzipped.fill(r.Body, r.ContentLength, slot); err != nil {
			return Body{}, err
		}
		inflater, err := gzip.NewReader(gzipped.reader())
		if err != nil {
			return Body{}, fault.Invalid("Content-Encoding", "says gzip, but the body is not")
		}
		err = plain.fill(inflater, -1, func() (func(), error) {
			return func() { bs.inflating.Release(1) }, acquire(ctx, bs.inflating, 1)
		})
		if err != nil {
			return Body{}, err
		}
	default:
		return Body{}, fault.Invalid("Content-Encoding", "send the body as it is, or with gzip")
	}
	return bs.load(ctx, &plain, &gzipped)
}

func (bs Reader) load(ctx context.Context, plain, gzipped *spool) (Body, error) {
	if plain.onDisk+gzipped.onDisk == 0 {
		pooled := plain.pooled
		return Body{plain.head, gzipped.head, func() {
			if pooled != nil {
				smallBuffers.Put(pooled)
			}
		}}, nil
	}
	release, err := bs.Reserve(ctx, plain.onDisk+gzipped.onDisk)
	if err != nil {
		return Body{}, err
	}
	b := Body{Release: release}
	var plainErr, gzippedErr error
	b.Plain, plainErr = plain.bytes()
	b.gzipped, gzippedErr = gzipped.bytes()
	if err := errors.Join(plainErr, gzippedErr); err != nil {
		b.Release()
		return Body{}, err
	}
	return b, nil
}

// Reserve waits until a body of the given size may be in memory.
func (bs Reader) Reserve(ctx context.Context, size int64) (release func(), err error) {
	share := min(size-smallBody, largeBudget)
	if share <= 0 {
		return func() {}, nil
	}
	if err := acquire(ctx, bs.budget, share); err != nil {
		return nil, err
	}
	relax := func() {}
	if size > freeDisk {
		relax = tightenCollector()
	}
	return func() {
		relax()
		bs.budget.Release(share)
	}, nil
}

func acquire(ctx context.Context, from *semaphore.Weighted, n int64) error {
	ctx, cancel := context.WithTimeout(ctx, budgetWait)
	defer cancel()
	if from.Acquire(ctx, n) != nil {
		return &fault.Error{Code: fault.Unavailable, Message: "too many large bodies at once", RetryAfter: 30 * time.Second}
	}
	return nil
}
