// Package upload reads request bodies of up to 25 MiB within the budget for bytes in flight.
package upload

import (
	"context"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/flight"
	"github.com/switchboard/switchboard/internal/platform/heap"
	"github.com/switchboard/switchboard/internal/platform/limit"
)

const (
	// Max is the largest body, before and after inflating.
	Max = 25 << 20
	// MaxInput is the largest body of a call that carries no payload.
	MaxInput = 1 << 20
	// decodedCopies is a body, its parts and the payload that is made of them.
	decodedCopies = 3
)

// ErrInputTooLarge refuses a body of more than MaxInput.
var ErrInputTooLarge = fault.New(fault.TooLarge, "the body may be at most 1 MiB, unless it carries a payload for a todo or a dry run")

var errTooLarge = fault.New(fault.TooLarge, "the body may be at most 25 MiB, after inflating")

// Reader is shared by all that take bodies. A large body arrives into a
// temporary file, and only then waits for memory, so a slow upload holds up no
// other URL, and small deliveries never wait at all.
type Reader struct {
	*flight.Budget
	// A body needs one of these to go past flight.Usual. They bound the disk that
	// unverified requests can fill: slots for each URL, whose other bodies wait in
	// their senders' buffers, and inflating for small requests that swell.
	slots, inflating *limit.Turns
}

// NewReader returns a Reader with a budget of its own.
func NewReader(metrics prometheus.Registerer, company *limit.Company) Reader {
	bs := Reader{flight.NewBudget(metrics, company), &limit.Turns{Each: 8}, &limit.Turns{Total: 3}}
	limit.Watch(metrics, map[string]*limit.Turns{"inflating": bs.inflating})
	return bs
}

// Body is a request's content in memory. Call Release when it is no longer needed.
type Body struct {
	Plain   []byte
	Release func()
	from    *arrival
}

// Forms returns what the signature may cover: senders differ on whether they
// sign before or after compressing.
func (b Body) Forms() ([][]byte, error) {
	if b.from.gzipped.Size() == 0 {
		return [][]byte{b.Plain}, nil
	}
	gzipped, err := b.from.gzipped.Bytes()
	return [][]byte{b.Plain, gzipped}, err
}

// Without calls work while Plain is only in its file, if it has one.
func (b *Body) Without(work func()) (err error) {
	b.Plain = nil
	work()
	if size := b.from.plain.Size(); size > flight.Usual {
		heap.MakeRoom(size)
	}
	b.Plain, err = b.from.plain.Bytes()
	return err
}

// ReadInput returns the body of an owner's call that carries no payload.
func (bs Reader) ReadInput(ctx context.Context, ownerID string, r *http.Request) (Body, error) {
	if r.ContentLength > MaxInput {
		return Body{}, ErrInputTooLarge
	}
	a := bs.newArrival(ownerID)
	err := readFault(a.plain.Fill(r.Body, r.ContentLength, MaxInput+1))
	if err == nil && a.plain.Size() > MaxInput {
		err = ErrInputTooLarge
	}
	return a.load(err, func(size int64) (func(), error) { return bs.ReserveInput(ctx, ownerID, size) })
}

// Read returns the body of an owner's call that may carry a payload, inflated if need be.
func (bs Reader) Read(ctx context.Context, ownerID string, r *http.Request) (Body, error) {
	return bs.ReadAt(ctx, ownerID, ownerID, r, true)
}

// ReadAt is Read for a URL that anyone can send to. key stands for that URL.
// decoded says that the payload will be made from the body, and not be the body itself.
func (bs Reader) ReadAt(ctx context.Context, ownerID, key string, r *http.Request, decoded bool) (Body, error) {
	if r.ContentLength > Max {
		return Body{}, errTooLarge
	}
	a := bs.newArrival(ownerID)
	var err error
	switch strings.ToLower(r.Header.Get("Content-Encoding")) {
	case "", "identity", "utf-8", "utf8": // some senders mistake it for the charset
		err = a.fill(ctx, &a.plain, r.Body, r.ContentLength, bs.slots, key)
	case "gzip", "x-gzip":
		if err = a.fill(ctx, &a.gzipped, r.Body, r.ContentLength, bs.slots, key); err == nil {
			err = bs.inflate(ctx, ownerID, a)
		}
	default:
		err = fault.Invalid("Content-Encoding", "send the body as it is, or with gzip")
	}
	copies := int64(1)
	if decoded {
		copies = decodedCopies
	}
	return a.load(err, func(size int64) (func(), error) { return bs.ReserveBody(ctx, ownerID, size, copies) })
}

func (bs Reader) inflate(ctx context.Context, ownerID string, a *arrival) error {
	inflater, err := gzip.NewReader(a.gzipped.Reader())
	if err != nil {
		return fault.Invalid("Content-Encoding", "says gzip, but the body is not")
	}
	return a.fill(ctx, &a.plain, inflater, -1, bs.inflating, ownerID)
}
