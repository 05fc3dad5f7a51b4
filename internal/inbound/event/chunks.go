package event

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// chunkSize is part of the storage format. Each chunk is compressed alone, so
// that reading one page of a large payload costs one page.
const chunkSize = 128 << 10

// scratches saves allocating for the worst case, which is twice the usual result.
var scratches = sync.Pool{New: func() any { return new([]byte) }}

// chunks is head followed by tail, as at least one compressed chunk. Only a batch's worth is kept.
// The rest are compressed again as they are stored, or a large body would be in memory twice.
type chunks struct {
	head, tail []byte
	kept       [][]byte
	// size is that of all of them, compressed.
	count, size int
}

func compress(head, tail []byte) chunks {
	c := chunks{head: head, tail: tail, count: max(1, (len(head)+len(tail)+chunkSize-1)/chunkSize)}
	for seq := range c.count {
		c.encode(seq, func(chunk []byte) {
			if c.size < batchBytes {
				c.kept = append(c.kept, bytes.Clone(chunk))
			}
			c.size += len(chunk)
		})
	}
	return c
}

func (c *chunks) at(seq int) (chunk []byte) {
	if seq < len(c.kept) {
		return c.kept[seq]
	}
	c.encode(seq, func(again []byte) { chunk = bytes.Clone(again) })
	return chunk
}

// encode lends a chunk to use. It joins head and tail only in the chunk where they meet, since each may be large.
func (c *chunks) encode(seq int, use func([]byte)) {
	part := func(of []byte, from int) []byte {
		return of[min(max(from, 0), len(of)):min(max(from+chunkSize, 0), len(of))]
	}
	plain, tail := part(c.head, seq*chunkSize), part(c.tail, seq*chunkSize-len(c.head))
	if len(tail) > 0 {
		plain = slices.Concat(plain, tail)
	}
	scratch := scratches.Get().(*[]byte)
	defer scratches.Put(scratch)
	*scratch = s2.Encode(*scratch, plain)
	use(*scratch)
}

// start is where an event's payload lies in its content, and the first chunk of that.
type start struct {
	eventID      string
	offset, size int
	chunk        chunk
}

const selectStarts = `SELECT id, payload_offset, payload_size, content, checksum FROM events `

func (s *start) fields() []any {
	return []any{&s.eventID, &s.offset, &s.size, &s.chunk.content, &s.chunk.checksum}
}

// readPayload returns up to n bytes of an event's payload from offset on.
func readPayload(ctx context.Context, q db.Querier, eventID string, offset, n int) ([]byte, error) {
	s, err := db.One(ctx, q, (*start).fields, selectStarts+`WHERE id = $1`, eventID)
	if err != nil {
		return nil, db.Or(err, fault.Missing("event"))
	}
	return s.read(ctx, q, offset, n)
}

func (s *start) read(ctx context.Context, q db.Querier, offset, n int) (data []byte, err error) {
	if !s.whole() {
		return nil, ErrDamaged
	}
	from, to := s.offset+offset, s.offset+min(offset+n, s.size)
	for from < to {
		seq, stored := from/chunkSize, s.chunk
		if seq > 0 {
			if stored, err = s.later(ctx, q, seq); err != nil {
				return nil, err
			}
		}
		plain, err := s2.Decode(nil, stored.content)
		if err != nil || len(plain) <= from%chunkSize {
			return nil, ErrDamaged
		}
		part := plain[from%chunkSize : min(len(plain), to-seq*chunkSize)]
		if data == nil && from+len(part) == to {
			return part, nil
		}
		data = append(slices.Grow(data, to-from), part...)
		from += len(part)
	}
	return data, nil
}

// later returns one of the chunks after the first.
func (s *start) later(ctx context.Context, q db.Querier, seq int) (chunk, error) {
	c, err := db.One(ctx, q, func(c *chunk) []any { return []any{&c.content, &c.checksum} },
		`SELECT content, checksum FROM event_chunks WHERE event_id = $1 AND seq = $2`, s.eventID, seq)
	if errors.Is(err, db.ErrNoRows) {
		stored, err := db.Value[bool](ctx, q, `SELECT EXISTS (SELECT 1 FROM events WHERE id = $1)`, s.eventID)
		if err != nil || !stored { // it has just been pruned
			return c, cmp.Or[error](err, fault.Missing("event"))
		}
		return c, ErrDamaged
	}
	if err == nil && !c.matches(seq, 0) {
		err = ErrDamaged
	}
	return c, err
}
