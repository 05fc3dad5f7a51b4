package flight

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/heap"
)

const (
	// largestInMemory leaves room in an owner's share for a second answer.
	largestInMemory = 2 << 20
	// A reader has leastPatience, and a second more for each slowestRate bytes.
	leastPatience = 30 * time.Second
	slowestRate   = 64 << 10
	// longestMaking is when a read's place goes to the next. One that takes longer
	// is waiting, for a forge or for memory, and is making nothing.
	longestMaking = 500 * time.Millisecond
	// longestWhenTight takes its place while memory is short, since reads are then slow for lack of cores, and would pile up.
	longestWhenTight = 5 * time.Second
)

var errNoRoom = &fault.Error{
	Code: fault.Unavailable, Message: "the server has no room for this answer, as too many others are still being read", RetryAfter: leastPatience,
}

// Answer is a ResponseWriter whose writes never wait for the client. So what a
// handler has made is garbage by the time that a slow reader is waited for, and
// only the budget holds the answer. Call Send at the end, and defer Close.
type Answer struct {
	http.ResponseWriter
	spool  Spool
	status int
	begun  bool
	err    error

	// isRead is set if the answer can be asked for again, and so may be refused.
	isRead bool
	// made gives up the read's place. unread is what it holds of the disk.
	made   func()
	unread int64
}

// Answer returns the Answer to an owner's request.
func (b *Budget) Answer(w http.ResponseWriter, ownerID string) *Answer {
	return &Answer{ResponseWriter: w, spool: Spool{budget: b, ownerID: ownerID, most: largestInMemory}}
}

// BeginRead waits for the owner's turn to make an answer that changes nothing and
// may be large. The turn lasts until the answer is sent.
func (a *Answer) BeginRead(ctx context.Context) error {
	a.EndRead()
	b, ownerID := a.spool.budget, a.spool.ownerID
	if _, err := b.making.Take(ctx, ownerID, 1); err != nil {
		return fault.New(fault.Unavailable, "the call was given up while it waited behind its owner's other reads")
	}
	began := time.Now()
	var returned atomic.Bool
	var overdue func()
	overdue = func() {
		if !returned.Load() && heap.Tight() && time.Since(began) < longestWhenTight {
			time.AfterFunc(longestMaking, overdue)
		} else if !returned.Swap(true) {
			b.making.Return(ownerID, 1)
		}
	}
	first := time.AfterFunc(longestMaking, overdue)
	a.isRead, a.made = true, func() {
		var rest time.Duration
		if a.spool.size > Small { // a smaller one is no heavy work, however long it waited
			rest = b.Company.Rest(ownerID, time.Since(began))
		}
		if first.Stop(); !returned.Swap(true) {
			b.making.ReturnAndRest(ownerID, 1, rest)
		}
	}
	return nil
}

// EndRead ends that turn early, for a read that has nothing to send.
func (a *Answer) EndRead() {
	if a.made != nil {
		a.made()
		a.made = nil
	}
}

// WriteHeader keeps the status, since an answer that finds no room gets another.
func (a *Answer) WriteHeader(status int) { a.status = cmp.Or(a.status, status) }

func (a *Answer) Write(p []byte) (int, error) {
	if a.err == nil && a.isRead && !a.spool.grow(int64(len(p))) {
		if more := a.spool.size + int64(len(p)) - a.unread; a.spool.budget.unread.Try(a.spool.ownerID, more) {
			a.unread += more
		} else {
			a.err = errNoRoom
		}
	}
	if a.err == nil {
		_, a.err = a.spool.Write(p)
	}
	if a.err != nil {
		return 0, a.err
	}
	return len(p), nil
}

// FlushError sends what has been written so far. It is for streams and downloads, which hold little between their parts.
func (a *Answer) FlushError() error {
	if err := a.drain(); err != nil {
		return err
	}
	return http.NewResponseController(a.ResponseWriter).Flush()
}

// Unwrap lets a stream set its own deadlines.
func (a *Answer) Unwrap() http.ResponseWriter { return a.ResponseWriter }

// Send sends the rest. If there was no room for the answer, it sends a refusal
// or, once a part has gone, cuts the connection.
func (a *Answer) Send() {
	if a.err != nil {
		a.spool.budget.unsent.WithLabelValues("no_room").Inc()
		if a.begun {
			panic(http.ErrAbortHandler)
		}
		a.Header().Del("Content-Length")
		a.Header().Del("Content-Disposition")
		errNoRoom.Write(a.ResponseWriter)
		return
	}
	if !a.begun && a.spool.size > 0 {
		a.Header().Set("Content-Length", strconv.FormatInt(a.spool.size, 10))
	}
	_ = a.drain() // the client is gone or cut off
}

func (a *Answer) drain() (err error) {
	defer a.Close()
	a.EndRead()
	if a.err != nil {
		return a.err
	}
	if !a.begun {
		a.begun = true
		a.ResponseWriter.WriteHeader(cmp.Or(a.status, http.StatusOK))
	}
	if a.spool.size == 0 {
		return nil
	}
	patience := leastPatience + time.Duration(a.spool.size/slowestRate)*time.Second
	_ = http.NewResponseController(a.ResponseWriter).SetWriteDeadline(time.Now().Add(patience))
	if a.spool.OnDisk() {
		// Hiding the writer's ReadFrom keeps it from taking a larger buffer.
		_, err = io.CopyBuffer(struct{ io.Writer }{a.ResponseWriter}, a.spool.Reader(), make([]byte, free/2))
	} else {
		_, err = a.ResponseWriter.Write(a.spool.inMemory())
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		a.spool.budget.unsent.WithLabelValues("slow_reader").Inc()
	}
	return err
}

// Close gives back all that the answer holds.
func (a *Answer) Close() {
	a.EndRead()
	a.spool.Discard()
	if a.unread > 0 {
		a.spool.budget.unread.Return(a.spool.ownerID, a.unread)
		a.unread = 0
	}
}
