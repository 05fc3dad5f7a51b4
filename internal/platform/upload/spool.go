package upload

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

var smallBuffers = sync.Pool{New: func() any { return new([]byte) }}

// spool holds a stream: in memory if it is small, and else in a temporary file.
type spool struct {
	head    []byte
	pooled  *[]byte // where head is from, if from smallBuffers
	file    *os.File
	onDisk  int64
	release func() // gives back its slot, if it took one
}

// fill reads r, whose length is size or, if that is negative, unknown. It waits
// for a slot before it takes more than Usual.
func (s *spool) fill(r io.Reader, size int64, slot func() (release func(), err error)) (err error) {
	if size >= 0 && size <= smallBody {
		s.pooled = smallBuffers.Get().(*[]byte)
		*s.pooled = slices.Grow((*s.pooled)[:0], int(size))
		s.head = (*s.pooled)[:size]
		_, err = io.ReadFull(r, s.head)
		return readFault(err)
	}
	s.head, err = io.ReadAll(io.LimitReader(r, smallBody))
	if err != nil || len(s.head) < smallBody {
		return readFault(err)
	}
	if s.file, err = os.CreateTemp("", "switchboard-body-"); err != nil {
		return readFault(err)
	}
	// Where an open file can be unlinked, not even a crash leaves it behind.
	_ = os.Remove(s.file.Name())
	// The head goes too, so that an upload that is slow or waits holds no more than a copy buffer.
	r, s.head = io.MultiReader(bytes.NewReader(s.head), r), nil
	s.onDisk, err = io.Copy(s.file, io.LimitReader(r, Usual))
	if err != nil || s.onDisk < Usual {
		return readFault(err)
	}
	release, err := slot()
	if err != nil {
		return err
	}
	s.release = release
	rest, err := io.Copy(s.file, io.LimitReader(r, Max-Usual+1))
	s.onDisk += rest
	if s.onDisk > Max {
		return errTooLarge
	}
	return readFault(err)
}

// readFault tells a failure of our disk from a body that broke off.
func readFault(err error) error {
	if _, ours := errors.AsType[*fs.PathError](err); ours {
		return &fault.Error{
			Code: fault.Unavailable, Message: "the server has no room for a large body", RetryAfter: time.Minute,
			Cause: fmt.Errorf("spool a large body: %w", err),
		}
	}
	if err != nil {
		return fault.Invalid("body", "it broke off, or its gzip is damaged")
	}
	return nil
}

func (s *spool) reader() io.Reader {
	if s.file == nil {
		return bytes.NewReader(s.head)
	}
	return io.NewSectionReader(s.file, 0, s.onDisk)
}

func (s *spool) bytes() ([]byte, error) {
	if s.file == nil {
		return s.head, nil
	}
	all := make([]byte, s.onDisk)
	_, err := io.ReadFull(s.reader(), all)
	return all, err
}

func (s *spool) discard() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
	if s.release != nil {
		s.release()
	}
}
