package flight

import (
	"bytes"
	"io"
	"math/bits"
	"os"
	"sync"
)

// buffers has a pool for each power of two up to Small, so that what a spool is
// charged is what it holds.
var buffers [18]sync.Pool

// Spool holds bytes: in memory while they are few and its owner's share has room,
// and else in a temporary file. Call Discard when they are no longer needed.
type Spool struct {
	budget  *Budget
	ownerID string
	// most is the size from which it is in a file, whatever the budget has.
	most int

	memory  *[]byte
	charged int64
	file    *os.File
	size    int64
	// synced is how much of the file is known to be on the disk. Only a spool that is arriving is synced.
	synced   int64
	arriving bool
}

// Spool returns an empty Spool for a body that is about to arrive.
func (b *Budget) Spool(ownerID string) Spool {
	return Spool{budget: b, ownerID: ownerID, most: Small, arriving: true}
}

// Size is how many bytes it holds.
func (s *Spool) Size() int64 { return s.size }

// OnDisk reports whether they are in a file.
func (s *Spool) OnDisk() bool { return s.file != nil }

// grow reports whether n more bytes now fit in memory.
func (s *Spool) grow(n int64) bool {
	need := s.size + n
	switch {
	case s.file != nil || need > int64(s.most):
		return false
	case s.memory != nil && need <= int64(cap(*s.memory)):
		return true
	}
	class := bits.Len64(uint64(max(need, 1024) - 1))
	charge := int64(1) << class
	if charge <= free {
		charge = 0
	} else if !s.budget.passing.Try(s.ownerID, charge) {
		return false
	}
	var larger *[]byte
	if class < len(buffers) {
		larger, _ = buffers[class].Get().(*[]byte)
	}
	if larger == nil {
		larger = new(make([]byte, 0, 1<<class))
	}
	*larger = append((*larger)[:0], s.inMemory()...)
	s.freeMemory()
	s.memory, s.charged = larger, charge
	return true
}

// Write fails only if a file is needed, and cannot be made or written.
func (s *Spool) Write(p []byte) (n int, err error) {
	if s.grow(int64(len(p))) {
		*s.memory = append(*s.memory, p...)
		s.size += int64(len(p))
		return len(p), nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "switchboard-body-"); err != nil {
			return 0, err
		}
		// Where an open file can be unlinked, not even a crash leaves it behind.
		_ = os.Remove(s.file.Name())
		_, err = s.file.Write(s.inMemory())
		s.freeMemory()
		if err != nil {
			return 0, err
		}
	}
	n, err = s.file.Write(p)
	s.size += int64(n)
	// Left alone, the system writes out all the files that wait at one moment, and
	// everyone's commits queue behind that. So beside other owners they go as they grow.
	// Answers do not: hundreds come at once, and their syncs would delay commits more than their bytes do.
	if err == nil && s.arriving && s.size-s.synced > Usual && s.budget.Company.Keeps(s.ownerID) {
		s.synced, err = s.size, s.file.Sync()
	}
	return n, err
}

// Fill adds what r has, up to most bytes. size is how many that is, or negative if unknown.
func (s *Spool) Fill(r io.Reader, size, most int64) error {
	if size >= 0 && s.grow(size) {
		*s.memory = (*s.memory)[:s.size+size]
		_, err := io.ReadFull(r, (*s.memory)[s.size:])
		s.size += size
		return err
	}
	// A body that is known to be large goes straight to its file, and holds only this buffer while it is slow.
	buffer := free
	if size >= 0 {
		s.most = 0
		if size <= Small { // a great many of these may be slow at once
			buffer = free / 4
		}
	}
	_, err := io.CopyBuffer(s, io.LimitReader(r, most), make([]byte, buffer))
	return err
}

// Reader reads the bytes from their start.
func (s *Spool) Reader() io.Reader {
	if s.file == nil {
		return bytes.NewReader(s.inMemory())
	}
	return io.NewSectionReader(s.file, 0, s.size)
}

// Bytes returns them all. Those in memory are the spool's own, until Discard. For
// those in a file the caller must have reserved memory.
func (s *Spool) Bytes() ([]byte, error) {
	if s.file == nil {
		return s.inMemory(), nil
	}
	all := make([]byte, s.size)
	_, err := io.ReadFull(s.Reader(), all)
	return all, err
}

// Discard empties the spool, which may then be used again.
func (s *Spool) Discard() {
	s.freeMemory()
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
	s.file, s.size, s.synced = nil, 0, 0
}

func (s *Spool) inMemory() []byte {
	if s.memory == nil {
		return nil
	}
	return *s.memory
}

func (s *Spool) freeMemory() {
	if s.memory != nil && cap(*s.memory) <= Small {
		buffers[bits.Len(uint(cap(*s.memory)-1))].Put(s.memory)
	}
	if s.charged > 0 {
		s.budget.passing.Return(s.ownerID, s.charged)
	}
	s.memory, s.charged = nil, 0
}
