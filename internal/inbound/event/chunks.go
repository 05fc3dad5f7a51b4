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

// compress returns at least one chunk of head followed by tail. It joins them
// a chunk at a time, since each may be large.
func compress(head, tail []byte) [][]byte {
	chunks := make([][]byte, max(1, (len(head)+len(tail)+chunkSize-1)/chunkSize))
	scratch := scratches.Get().(*[]byte)
	defer scratches.Put(scratch)
	for i := range chunks {
		if len(head) < chunkSize && len(tail) > 0 {
			n := min(chunkSize-len(head), len(tail))
			head, tail = slices.Concat(head, tail[:n]), tail[n:]
		}
		n := min(chunkSize, len(head))
		*scratch, head = s2.Encode(*scratch, head[:n]), head[n:]
		chunks[i] = bytes.Clone(*scratch)
	}
	return chunks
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
