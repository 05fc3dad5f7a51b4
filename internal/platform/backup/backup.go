// Package backup writes and reads the file that holds a snapshot of a database.
//
// The file is the line in magic, and then an S2 stream, which has a checksum for
// each block. In that come the Header as a JSON text, each row's values, and the
// SHA-256 of those two. A value is a tag and what the tag calls for.
package backup

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/switchboard/switchboard/internal/platform/db"
)

// The number is that of the file's layout, and not of the database's format.
const (
	kind  = "switchboard backup "
	magic = kind + "1\n"
)

const (
	tagNull = iota
	tagFalse
	tagTrue
	tagInt  // a varint
	tagText // a length as a varint, and the bytes
	tagBlob // the same
)

// Header is what a backup says of itself.
type Header struct {
	MadeAt  time.Time `json:"made_at"`
	Release string    `json:"release"`
	// KeyCheck tells the right encryption key from a wrong one. It is empty if
	// the database never had one.
	KeyCheck []byte `json:"key_check,omitempty"`
	db.Snapshot
}

// Write writes a backup, and uses up the header's Rows.
func Write(to io.Writer, h Header) error {
	header, err := json.Marshal(h)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(to, magic); err != nil {
		return err
	}
	packed, sum := s2.NewWriter(to, s2.WriterConcurrency(1)), sha256.New()
	body := io.MultiWriter(sum, packed)
	buf := appendBytes(nil, tagText, header)
	_, _ = body.Write(buf) // packed keeps its first error
	for row, err := range h.Rows {
		if err != nil {
			return err
		}
		if buf, err = appendRow(buf[:0], row); err != nil {
			return err
		}
		if _, err := body.Write(buf); err != nil {
			return err
		}
	}
	if _, err := packed.Write(sum.Sum(nil)); err != nil {
		return err
	}
	return packed.Close()
}

func appendRow(buf []byte, row []any) ([]byte, error) {
	for _, value := range row {
		switch v := value.(type) {
		case nil:
			buf = append(buf, tagNull)
		case bool:
			if v {
				buf = append(buf, tagTrue)
			} else {
				buf = append(buf, tagFalse)
			}
		case int64:
			buf = binary.AppendVarint(append(buf, tagInt), v)
		case string:
			buf = appendBytes(buf, tagText, v)
		case []byte:
			buf = appendBytes(buf, tagBlob, v)
		default:
			return nil, fmt.Errorf("a backup cannot hold a %T", value)
		}
	}
	return buf, nil
}

func appendBytes[T string | []byte](buf []byte, tag byte, v T) []byte {
	return append(binary.AppendUvarint(append(buf, tag), uint64(len(v))), v...)
}
