// Package upload reads request bodies of up to 25 MiB with bounded memory.
package upload

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/semaphore"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

const (
	// Max is the largest body, before and after inflating.
	Max = 25 << 20
	// smallBody is the most that an upload holds in memory while it arrives.
	smallBody = 128 << 10
	// Usual is the most that all but a few real bodies take. Up to it, a body
	// needs no slot to arrive, and never waits behind a larger one.
	Usual = 1 << 20
	// These bound the bodies that are in memory at once. One owner may take half
	// of the first, and all of the second, which has room for one of the largest.
	usualBudget, hugeBudget = 8 << 20, 32 << 20
	// slotsPerURL bounds the disk that unverified requests to one URL can fill.
	// The rest of its huge bodies wait in their senders' buffers.
	slotsPerURL = 8
	// maxInflating bounds the disk that small, unverified requests can fill.
	maxInflating = 2
)

var errTooLarge = fault.New(fault.TooLarge, "the body may be at most 25 MiB, after inflating")

// Reader is shared by all that take large bodies. A large body arrives into a
// temporary file, and only then waits for memory, so a slow upload holds up no
// other URL, and small deliveries never wait at all.
type Reader struct {
	usual, huge budget
	inflating   *semaphore.Weighted
	slots       *shares
}

// NewReader returns a Reader with budgets of its own.
func NewReader() Reader {
	return Reader{
		usual: newBudget(usualBudget, usualBudget/2), huge: newBudget(hugeBudget, hugeBudget),
		inflating: semaphore.NewWeighted(maxInflating), slots: newShares(slotsPerURL),
	}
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

// Read returns the body of an owner's own request, inflated if need be.
func (bs Reader) Read(ctx context.Context, ownerID string, r *http.Request) (Body, error) {
	return bs.ReadAt(ctx, ownerID, ownerID, r)
}

// ReadAt is Read for a URL that anyone can send to. key stands for that URL.
func (bs Reader) ReadAt(ctx context.Context, ownerID, key string, r *http.Request) (Body, error) {
	if r.ContentLength > Max {
		return Body{}, errTooLarge
	}
	var plain, gzipped spool
	defer plain.discard()
	defer gzipped.discard()
	slot := func() (func(), error) { return bs.slots.take(ctx, key, 1) }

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
	return bs.load(ctx, ownerID, &plain, &gzipped)
}

func (bs Reader) load(ctx context.Context, ownerID string, plain, gzipped *spool) (Body, error) {
	if plain.onDisk+gzipped.onDisk == 0 {
		pooled := plain.pooled
		return Body{plain.head, gzipped.head, func() {
			if pooled != nil {
				smallBuffers.Put(pooled)
			}
		}}, nil
	}
	release, err := bs.Reserve(ctx, ownerID, plain.onDisk+gzipped.onDisk)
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

// Reserve waits until an owner's body of the given size may be in memory.
func (bs Reader) Reserve(ctx context.Context, ownerID string, size int64) (release func(), err error) {
	switch {
	case size <= smallBody:
		return func() {}, nil
	case size <= Usual:
		return bs.usual.take(ctx, ownerID, size-smallBody)
	}
	return bs.huge.take(ctx, ownerID, size-smallBody)
}
