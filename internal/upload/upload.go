// Package upload reads request bodies of up to 25 MiB with bounded memory.
package upload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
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
// upload holds up nobody and small deliveries never wait at all.
type Reader struct{ budget, inflating *semaphore.Weighted }

// NewReader returns a Reader with a budget of its own.
func NewReader() Reader {
	return Reader{semaphore.NewWeighted(largeBudget), semaphore.NewWeighted(maxInflating)}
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

// Read returns the body of r, inflated if need be.
func (bs Reader) Read(ctx context.Context, r *http.Request) (Body, error) {
	if r.ContentLength > Max {
		return Body{}, errTooLarge
	}
	var plain, gzipped spool
	defer plain.discard()
	defer gzipped.discard()

	switch strings.ToLower(r.Header.Get("Content-Encoding")) {
	case "", "identity", "utf-8", "utf8": // some senders mistake it for the charset
		if err := plain.fill(r.Body, r.ContentLength); err != nil {
			return Body{}, err
		}
	case "gzip", "x-gzip":
		if err := gzipped.fill(r.Body, r.ContentLength); err != nil {
			return Body{}, err
		}
		inflater, err := gzip.NewReader(gzipped.reader())
		if err != nil {
			return Body{}, fault.Invalid("Content-Encoding", "says gzip, but the body is not")
		}
		if full, err := plain.fillHead(inflater); err != nil {
			return Body{}, err
		} else if !full {
			break
		}
		if err := acquire(ctx, bs.inflating, 1); err != nil {
			return Body{}, err
		}
		defer bs.inflating.Release(1)
		if err := plain.fillFile(inflater); err != nil {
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
	return func() {
		// Left to its own pace, the collector lets the heap double, so the next
		// body would come on top of this one and of all that was made from it.
		if share > largeBudget/4 {
			runtime.GC()
		}
		bs.budget.Release(share)
	}, acquire(ctx, bs.budget, share)
}

func acquire(ctx context.Context, from *semaphore.Weighted, n int64) error {
	ctx, cancel := context.WithTimeout(ctx, budgetWait)
	defer cancel()
	if from.Acquire(ctx, n) != nil {
		return &fault.Error{Code: fault.Unavailable, Message: "too many large bodies at once", RetryAfter: 30 * time.Second}
	}
	return nil
}

var smallBuffers = sync.Pool{New: func() any { return new([]byte) }}

// spool holds a stream: in memory if it is small, and else in a temporary file.
type spool struct {
	head   []byte
	pooled *[]byte // where head is from, if from smallBuffers
	file   *os.File
	onDisk int64
}

// fill reads r, whose length is size or, if that is negative, unknown.
func (s *spool) fill(r io.Reader, size int64) (err error) {
	if size >= 0 && size <= smallBody {
		s.pooled = smallBuffers.Get().(*[]byte)
		*s.pooled = slices.Grow((*s.pooled)[:0], int(size))
		s.head = (*s.pooled)[:size]
		_, err = io.ReadFull(r, s.head)
		return readFault(err)
	}
	if full, err := s.fillHead(r); err != nil || !full {
		return err
	}
	return s.fillFile(r)
}

// fillHead reports whether more may follow.
func (s *spool) fillHead(r io.Reader) (full bool, err error) {
	s.head, err = io.ReadAll(io.LimitReader(r, smallBody))
	return len(s.head) == smallBody, readFault(err)
}

func (s *spool) fillFile(r io.Reader) (err error) {
	if s.file, err = os.CreateTemp("", "switchboard-body-"); err != nil {
		return readFault(err)
	}
	// Where an open file can be unlinked, not even a crash leaves it behind.
	_ = os.Remove(s.file.Name())
	// The head goes too, so that an upload that is slow or waits holds no more than a copy buffer.
	written, err := s.file.Write(s.head)
	if s.head = nil; err != nil {
		return readFault(err)
	}
	rest, err := io.Copy(s.file, io.LimitReader(r, Max-int64(written)+1))
	if s.onDisk = int64(written) + rest; s.onDisk > Max {
		return errTooLarge
	}
	return readFault(err)
}

// readFault tells a failure of our disk from a body that broke off.
func readFault(err error) error {
	if _, ours := errors.AsType[*fs.PathError](err); ours {
		return &fault.Error{
			Code: fault.Unavailable, Message: "the server has no room for a large body", RetryAfter: time.Minute,
			Cause: fmt.Errorf("spool a large body: %w", err),
		}
	}
	if err != nil {
		return fault.Invalid("body", "it broke off, or its gzip is damaged")
	}
	return nil
}

func (s *spool) reader() io.Reader {
	if s.file == nil {
		return bytes.NewReader(s.head)
	}
	return io.NewSectionReader(s.file, 0, s.onDisk)
}

func (s *spool) bytes() ([]byte, error) {
	if s.file == nil {
		return s.head, nil
	}
	all := make([]byte, s.onDisk)
	_, err := io.ReadFull(s.reader(), all)
	return all, err
}

func (s *spool) discard() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}
