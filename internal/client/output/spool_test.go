package output

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// slowReader takes its time over each write, once open is closed.
type slowReader struct {
	got  bytes.Buffer
	each time.Duration
	open chan struct{}
}

func (r *slowReader) Write(p []byte) (int, error) {
	<-r.open
	time.Sleep(r.each)
	return r.got.Write(p)
}

func TestASlowReaderSetsThePaceAndMissesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := &slowReader{each: 200 * time.Millisecond, open: make(chan struct{})}
		close(reader.open)
		s := NewSpool(reader, func() { t.Error("output was left out") })
		var all bytes.Buffer
		for i := 0; all.Len() < 2*SpoolSize; i++ {
			_, _ = io.MultiWriter(s, &all).Write(bytes.Repeat([]byte{byte(i)}, 30_001))
		}
		if unread := s.Flush(time.Second, nil); unread != 0 || !bytes.Equal(reader.got.Bytes(), all.Bytes()) {
			t.Errorf("%d of %d bytes came, and %d are unread", reader.got.Len(), all.Len(), unread)
		}
	})
}

func TestAStalledReaderCostsOneWaitAndIsToldWhatItMissed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, told, began := &slowReader{open: make(chan struct{})}, 0, time.Now()
		s := NewSpool(reader, func() { told++ })
		for range 3 * SpoolSize / 1024 {
			_, _ = s.Write(make([]byte, 1024))
		}
		_, _ = s.Urgent().Write([]byte("the log"))
		if time.Since(began) != patience || told != 1 || s.Flush(time.Second, nil) != 3*SpoolSize+len("the log") {
			t.Errorf("it took %v, and said so %d times", time.Since(began), told)
		}
		close(reader.open)
		s.Flush(time.Second, nil)
		_, _ = s.Write([]byte("more"))
		s.Flush(time.Second, nil)
		want := fmt.Sprintf("the log\n[%d bytes left out, since they were not read in time]\nmore", 2*SpoolSize)
		if rest := strings.TrimLeft(reader.got.String(), "\x00"); rest != want || reader.got.Len() != SpoolSize+len(want) {
			t.Errorf("%d bytes came, ending in %.200q", reader.got.Len(), rest)
		}
	})
}

func TestWhatNeverWaitsIsBoundedToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, began := &slowReader{open: make(chan struct{})}, time.Now()
		s := NewSpool(reader, nil)
		for range 2 * SpoolSize / 1024 {
			_, _ = s.Urgent().Write(make([]byte, 1024))
		}
		close(reader.open)
		if s.Flush(time.Second, nil); time.Since(began) != 0 || bytes.Count(reader.got.Bytes(), []byte{0}) != SpoolSize+reserve {
			t.Errorf("%d bytes came after %v", reader.got.Len(), time.Since(began))
		}
	})
}
