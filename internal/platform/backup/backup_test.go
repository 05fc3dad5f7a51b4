package backup

import (
	"bytes"
	"io"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"

	"github.com/switchboard/switchboard/internal/platform/db"
)

var rows = [][]any{{nil, true, false}, {int64(math.MinInt64), "", []byte{}}, {int64(1), "\xff\x00 ✓", []byte{0, 255}}}

func sample(t testing.TB) []byte {
	var file bytes.Buffer
	err := Write(&file, Header{Snapshot: db.Snapshot{
		Tables: []db.Table{{Name: "t", Columns: []string{"a", "b", "c"}, Rows: len(rows)}},
		Rows: func(yield func([]any, error) bool) {
			for _, row := range rows {
				yield(row, nil)
			}
		},
	}})
	if err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func read(file []byte) (all [][]any, err error) {
	h, err := Open(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	for row, err := range h.Rows {
		if err != nil {
			return nil, err
		}
		all = append(all, slices.Clone(row))
	}
	return all, nil
}

func TestEveryValueComesBackAsItWas(t *testing.T) {
	if got, err := read(sample(t)); err != nil || !reflect.DeepEqual(got, rows) {
		t.Errorf("got %#v, %v", got, err)
	}
}

func TestACutOrAChangeAnywhereIsNoticed(t *testing.T) {
	file := sample(t)
	for i := range file {
		changed := slices.Clone(file)
		changed[i] ^= 4
		if _, err := read(changed); err == nil {
			t.Errorf("a change of byte %d passes", i)
		}
		if _, err := read(file[:i]); err == nil {
			t.Errorf("the first %d bytes pass", i)
		}
	}
	if _, err := read(append(file, file...)); err == nil {
		t.Error("two backups in one file pass")
	}
}

// The input is what the stream holds, since its checksums would stop any other.
func FuzzOpen(f *testing.F) {
	body, _ := io.ReadAll(s2.NewReader(bytes.NewReader(sample(f)[len(magic):])))
	f.Add(body)
	f.Fuzz(func(t *testing.T, input []byte) {
		file := bytes.NewBufferString(magic)
		w := s2.NewWriter(file, s2.WriterConcurrency(1), s2.WriterBlockSize(4<<10))
		_, _ = w.Write(input)
		_ = w.Close()
		if _, err := read(file.Bytes()); err == nil && !bytes.Equal(input, body) {
			t.Error("a changed backup passes")
		}
	})
}
