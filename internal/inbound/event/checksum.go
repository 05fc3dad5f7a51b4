package event

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// ErrDamaged is the answer for a payload that is no longer what was stored.
var ErrDamaged = fault.New(fault.Conflict, "the stored payload is damaged, and is not passed on; have the sender deliver it again, or restore a backup")

// chunk is a compressed part of an event's content. SQLite checks no bytes that
// it reads, and PostgreSQL does only if its cluster was set up to.
type chunk struct {
	content []byte
	// checksum is 0 for a chunk from format 1.
	checksum int
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum is part of the storage format, and is never 0. It covers the numbers
// that place a chunk too: the payload's offset and size for the first, and its
// seq and 0 for another.
func checksum(content []byte, a, b int) int {
	place := binary.BigEndian.AppendUint64(nil, uint64(a)<<32|uint64(b))
	return int(crc32.Update(crc32.Checksum(place, castagnoli), castagnoli, content)) + 1
}

func (c chunk) matches(a, b int) bool {
	return c.checksum == 0 || c.checksum == checksum(c.content, a, b)
}

func (s *start) whole() bool { return s.chunk.matches(s.offset, s.size) }

// AllowRedelivery forgets an event's delivery id, so that the next delivery
// with it is stored and not taken for a repeat.
func AllowRedelivery(tx *db.Tx, eventID string) {
	tx.Exec(`UPDATE events SET dedup_key = NULL WHERE id = $1`, eventID)
}

// FindDamaged checks the content of every event, and returns the ids of those
// that fail. It holds one batch in memory at a time.
func FindDamaged(ctx context.Context, q db.Querier) (ids []string, err error) {
	const batch = 100
	for after := ""; ; {
		starts, err := db.All(ctx, q, (*start).fields, selectStarts+`WHERE id > $1 ORDER BY id LIMIT $2`, after, batch)
		if err != nil || len(starts) == 0 {
			return ids, err
		}
		for _, s := range starts {
			switch err := s.check(ctx, q); {
			case errors.Is(err, ErrDamaged):
				ids = append(ids, s.eventID)
			case err != nil && !fault.Is(err, fault.NotFound):
				return nil, err
			}
			after = s.eventID
		}
	}
}

func (s *start) check(ctx context.Context, q db.Querier) (err error) {
	if !s.whole() {
		return ErrDamaged
	}
	for seq := 1; err == nil && seq*chunkSize < s.offset+s.size; seq++ {
		_, err = s.later(ctx, q, seq)
	}
	return err
}
