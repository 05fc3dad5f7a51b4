package intake

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/semaphore"

	"github.com/switchboard/switchboard/internal/fault"
)

const (
	// MaxBody is the largest delivery, before and after inflating.
	MaxBody = 25 << 20
	// smallBody is the most that an upload holds in memory while it arrives.
	smallBody = 128 << 10
	// largeBudget bounds the large bodies that are in memory at once.
	largeBudget = 32 << 20
	budgetWait  = 30 * time.Second
)

var errTooLarge = fault.New(fault.TooLarge, "the body may be at most 25 MiB, after inflating")

// bodies reads requests with bounded memory. A large body arrives into a
// temporary file, and only then waits for its share of the budget, so a slow
// upload holds up nobody and small deliveries never wait at all.
type bodies struct{ budget *semaphore.Weighted }

func newBodies() bodies { return bodies{semaphore.NewWeighted(largeBudget)} }

// body is a request's content in memory. Call release when it is no longer needed.
type body struct {
	plain []byte
	// gzipped is the body as it was sent, if it was compressed.
	gzipped []byte
	release func()
}

// forms returns what the signature may cover: senders differ on whether they
// sign before or after compressing.
func (b body) forms() [][]byte {
	if b.gzipped == nil {
		return [][]byte{b.plain}
	}
	return [][]byte{b.plain, b.gzipped}
}

func (bs bodies) read(ctx context.Context, r *http.Request) (body, error) {
	if r.ContentLength > MaxBody {
		return body{}, errTooLarge
	}
	var plain, gzipped spool
	defer plain.discard()
	defer gzipped.discard()

	switch strings.ToLower(r.Header.Get("Content-Encoding")) {
	case "", "identity", "utf-8", "utf8": // some senders mistake it for the charset
		if err := plain.fill(r.Body, r.ContentLength); err != nil {
			return body{}, err
		}
	case "gzip", "x-gzip":
		if err := gzipped.fill(r.Body, r.ContentLength); err != nil {
			return body{}, err
		}
		inflater, err := gzip.NewReader(gzipped.reader())
		if err != nil {
			return body{}, fault.Invalid("Content-Encoding", "says gzip, but the body is not")
		}
		if err := plain.fill(inflater, -1); err != nil {
			return body{}, err
		}
	default:
		return body{}, fault.Invalid("Content-Encoding", "send the body as it is, or with gzip")
	}
	return bs.load(ctx, &plain, &gzipped)
}

func (bs bodies) load(ctx context.Context, plain, gzipped *spool) (body, error) {
	share := min(plain.onDisk+gzipped.onDisk, largeBudget)
	if share == 0 {
		pooled := plain.pooled
		return body{plain.head, gzipped.head, func() {
			if pooled != nil {
				smallBuffers.Put(pooled)
			}
		}}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, budgetWait)
	defer cancel()
	if bs.budget.Acquire(ctx, share) != nil {
		return body{}, &fault.Error{Code: fault.Unavailable, Message: "too many large deliveries at once", RetryAfter: budgetWait}
	}
	b := body{release: func() { bs.budget.Release(share) }}
	var plainErr, gzippedErr error
	b.plain, plainErr = plain.bytes()
	b.gzipped, gzippedErr = gzipped.bytes()
	if err := errors.Join(plainErr, gzippedErr); err != nil {
		b.release()
		return body{}, err
	}
	return b, nil
}

var smallBuffers = sync.Pool{New: func() any { return new([]byte) }}

// spool holds a stream: its head in memory, and any more in a temporary file.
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
	if s.head, err = io.ReadAll(io.LimitReader(r, smallBody)); err != nil || len(s.head) < smallBody {
		return readFault(err)
	}
	if s.file, err = os.CreateTemp("", "switchboard-body-"); err != nil {
		return readFault(err)
	}
	// Where an open file can be unlinked, not even a crash leaves it behind.
	_ = os.Remove(s.file.Name())
	if s.onDisk, err = io.Copy(s.file, io.LimitReader(r, MaxBody-smallBody+1)); s.onDisk > MaxBody-smallBody {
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
	return io.MultiReader(bytes.NewReader(s.head), io.NewSectionReader(s.file, 0, s.onDisk))
}

func (s *spool) bytes() ([]byte, error) {
	if s.file == nil {
		return s.head, nil
	}
	all := make([]byte, int64(len(s.head))+s.onDisk)
	_, err := io.ReadFull(s.reader(), all)
	return all, err
}

func (s *spool) discard() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}
