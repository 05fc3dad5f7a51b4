package output

import (
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	// SpoolSize is how many bytes may wait for a reader.
	SpoolSize = 4 << 20
	// reserve is room beyond that for what never waits, so that a command can't crowd out the worker's log.
	reserve = 1 << 20
	// blockSize is the most that is written at once, and so the step in which a reader's progress is seen.
	blockSize = 16 << 10
	// patience is how long a write waits for room. The few that are left when a
	// command ends must fit in the time that the guard's caller gives them.
	patience = time.Second
)

// Spool stands before an output that may not be read, such as a full pipe or a stopped
// terminal. What finds no room is left out, and a line in its place says how much. It never fails.
type Spool struct {
	to io.Writer
	// losing is called when output begins to be left out. It may write to the Spool.
	losing func()

	mu     sync.Mutex
	blocks [][]byte
	// size counts the bytes in blocks, and those that are being written.
	size int
	// lost counts what was left out since the last line that said so. While it is above 0, no write waits.
	lost int
	// progress is closed, and replaced, when a block has been written.
	progress chan struct{}
}

// NewSpool returns one that writes to w.
func NewSpool(w io.Writer, losing func()) *Spool {
	return &Spool{to: w, losing: losing, progress: make(chan struct{})}
}

// Write waits a moment for room, so that a reader who keeps up sets the command's pace and misses nothing.
func (s *Spool) Write(p []byte) (int, error) {
	s.mu.Lock()
	giveUp := time.Now().Add(patience)
	for waiting := true; waiting && s.lost == 0 && s.size >= SpoolSize; {
		waiting = s.await(time.Until(giveUp), nil)
	}
	first := s.put(p, s.lost == 0 && s.size < SpoolSize)
	s.mu.Unlock()
	if first {
		s.losing()
	}
	return len(p), nil
}

// Urgent returns a writer to the same output that never waits.
func (s *Spool) Urgent() io.Writer { return urgent{s} }

type urgent struct{ *Spool }

func (u urgent) Write(p []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.put(p, u.size < SpoolSize+reserve)
	return len(p), nil
}

// put takes all of p or none, and reports whether it begins a gap.
func (s *Spool) put(p []byte, fits bool) (first bool) {
	if !fits {
		s.lost += len(p)
		return s.lost == len(p) && len(p) > 0
	}
	if s.size == 0 && len(p) > 0 {
		go s.pass()
	}
	s.size += len(p)
	for len(p) > 0 {
		if len(s.blocks) == 0 || len(s.blocks[len(s.blocks)-1]) == blockSize {
			s.blocks = append(s.blocks, make([]byte, 0, blockSize))
		}
		last := &s.blocks[len(s.blocks)-1]
		n := min(len(p), blockSize-len(*last))
		*last, p = append(*last, p[:n]...), p[n:]
	}
	return false
}

// pass writes blocks until none is left. It runs whenever size is above 0.
func (s *Spool) pass() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.size > 0 {
		block := s.blocks[0]
		s.blocks[0], s.blocks = nil, s.blocks[1:]
		s.mu.Unlock()
		_, _ = s.to.Write(block) // a closed pipe or a full disk is no fault of the command
		s.mu.Lock()
		if s.lost > 0 && s.size <= SpoolSize/2 {
			s.put(fmt.Appendf(nil, "\n[%d bytes left out, since they were not read in time]\n", s.lost), true)
			s.lost = 0
		}
		s.size -= len(block)
		close(s.progress)
		s.progress = make(chan struct{})
	}
}

// await lets go of the lock, and reports whether a block was written in time.
func (s *Spool) await(limit time.Duration, enough <-chan struct{}) bool {
	progress := s.progress
	s.mu.Unlock()
	defer s.mu.Lock()
	select {
	case <-progress:
		return true
	case <-time.After(limit):
	case <-enough:
	}
	return false
}

// Flush waits until all is written, the reader has taken nothing for idle, or
// enough is closed. It returns how many bytes the reader has then neither had nor been told of.
func (s *Spool) Flush(idle time.Duration, enough <-chan struct{}) (unread int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for reading := true; reading && s.size > 0; {
		reading = s.await(idle, enough)
	}
	return s.size + s.lost
}
