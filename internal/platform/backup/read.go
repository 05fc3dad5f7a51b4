package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/switchboard/switchboard/internal/platform/db"
)

// maxValue is above the largest payload, and bounds what a damaged length can ask for.
const maxValue = 64 << 20

var (
	// ErrNotBackup is for a file of another kind.
	ErrNotBackup = errors.New("this is not a backup that 'switchboard admin backup' made; if it is one that was compressed or encrypted afterwards, undo that first")
	errDamaged   = errors.New("the backup is cut short or damaged; use another")
)

// Open reads a backup's header. Its Rows read the rest, and end with an error
// unless the backup is whole, so nothing may be kept before they have ended.
func Open(from io.Reader) (h Header, err error) {
	first := make([]byte, len(magic))
	n, err := io.ReadFull(from, first)
	switch first := string(first[:n]); {
	case first == magic:
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
		return h, err
	case first == "":
		return h, errors.New("the backup is empty")
	case strings.HasPrefix(magic, first), strings.HasPrefix(first, strings.TrimSpace(magic)):
		return h, errDamaged
	case strings.HasPrefix(first, kind):
		return h, fmt.Errorf("a later release made this backup; %w", db.ErrNewer)
	default:
		return h, ErrNotBackup
	}
	r := &reader{body: bufio.NewReaderSize(s2.NewReader(from), 64<<10), sum: sha256.New()}
	value, err := r.value()
	if header, _ := value.(string); err != nil || json.Unmarshal([]byte(header), &h) != nil {
		return h, damaged(err)
	}
	tables := h.Tables
	h.Rows = func(yield func([]any, error) bool) {
		if err := r.rows(tables, yield); err != nil {
			yield(nil, damaged(err))
		}
	}
	return h, nil
}

// damaged keeps the cause, which may be a failing disk and not the file.
func damaged(cause error) error {
	if cause == nil || errors.Is(cause, errDamaged) {
		return errDamaged
	}
	return fmt.Errorf("%w (%w)", errDamaged, cause)
}

type reader struct {
	body *bufio.Reader
	sum  hash.Hash
	// unsummed is what has been read of the present row.
	unsummed []byte
}

func (r *reader) rows(tables []db.Table, yield func([]any, error) bool) (err error) {
	for _, t := range tables {
		row := make([]any, len(t.Columns))
		if len(row) == 0 {
			return errDamaged
		}
		for range t.Rows {
			r.sum.Write(r.unsummed)
			r.unsummed = r.unsummed[:0]
			for i := range row {
				if row[i], err = r.value(); err != nil {
					return err
				}
			}
			if !yield(row, nil) {
				return nil
			}
		}
	}
	r.sum.Write(r.unsummed)
	rest, err := io.ReadAll(io.LimitReader(r.body, sha256.Size+1))
	if err == nil && !bytes.Equal(rest, r.sum.Sum(nil)) {
		return errDamaged
	}
	return err
}

func (r *reader) ReadByte() (byte, error) {
	b, err := r.body.ReadByte()
	r.unsummed = append(r.unsummed, b)
	return b, err
}

func (r *reader) value() (any, error) {
	tag, err := r.ReadByte()
	switch {
	case err != nil || tag == tagNull:
		return nil, err
	case tag == tagFalse || tag == tagTrue:
		return tag == tagTrue, nil
	case tag == tagInt:
		return binary.ReadVarint(r)
	}
	size, err := binary.ReadUvarint(r)
	if err != nil || tag > tagBlob || size > maxValue {
		return nil, damaged(err)
	}
	data := make([]byte, size)
	_, err = io.ReadFull(r.body, data)
	r.unsummed = append(r.unsummed, data...)
	if tag == tagText {
		return string(data), err
	}
	return data, err
}
