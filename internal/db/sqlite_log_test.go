package db

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/ncruces/go-sqlite3/vfs"
)

// flakyDisk fails one write in four.
type flakyDisk struct {
	vfs.File
	data []byte
	rng  *rand.Rand
}

func (d *flakyDisk) WriteAt(p []byte, offset int64) (int, error) {
	if d.rng.IntN(4) == 0 {
		return 0, errors.New("the disk is full")
	}
	return copy(d.data[offset:], p), nil
}

func (d *flakyDisk) ReadAt(p []byte, offset int64) (int, error) { return copy(p, d.data[offset:]), nil }
func (d *flakyDisk) Sync(vfs.SyncFlag) error                    { return nil }

func TestTheLogKeepsEveryWriteThatItAccepted(t *testing.T) {
	const size, page = 1 << 20, 4096
	rng := rand.New(rand.NewPCG(1, 2))
	disk := &flakyDisk{data: make([]byte, size), rng: rng}
	log, want := &logFile{File: disk}, make([]byte, size)
	offset := 0
	for step := range 5000 {
		if offset = (offset + page) % size; rng.IntN(40) == 0 {
			offset = rng.IntN(size/page) * page
		}
		p := bytes.Repeat([]byte{byte(step)}, page)
		if _, err := log.WriteAt(p, int64(offset)); err == nil {
			copy(want[offset:], p)
		}
		switch rng.IntN(60) {
		case 0:
			if _, err := log.ReadAt(p, int64(offset)); err == nil && !bytes.Equal(p, want[offset:offset+page]) {
				t.Fatalf("step %d: a read misses a write", step)
			}
		case 1:
			if log.Sync(vfs.SYNC_FULL) == nil && !bytes.Equal(disk.data, want) {
				t.Fatalf("step %d: a sync succeeded without a write", step)
			}
		}
	}
}
