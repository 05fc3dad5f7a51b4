package flight

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
)

// stalled is a client that reads nothing until it is let go, or its deadline has passed.
type stalled struct {
	*httptest.ResponseRecorder
	letGo    chan struct{}
	deadline time.Time
}

func (s *stalled) SetWriteDeadline(at time.Time) error {
	s.deadline = at
	return nil
}

func (s *stalled) Write(p []byte) (int, error) {
	select {
	case <-s.letGo:
		return s.ResponseRecorder.Write(p)
	case <-time.After(time.Until(s.deadline)):
		return 0, os.ErrDeadlineExceeded
	}
}

func send(t *testing.T, b *Budget, w http.ResponseWriter, ownerID string, isRead bool, content []byte) {
	a := b.Answer(w, ownerID)
	defer a.Close()
	if isRead {
		if err := a.BeginRead(t.Context()); err != nil {
			t.Error(err)
		}
	}
	_, _ = a.Write(content[:100])
	_, _ = a.Write(content[100:])
	a.Send()
}

// slowReaders returns once each waits for its client.
func slowReaders(t *testing.T, b *Budget, n int, content []byte) (readers []*stalled, letGo chan struct{}) {
	letGo = make(chan struct{})
	for range n {
		w := &stalled{ResponseRecorder: httptest.NewRecorder(), letGo: letGo}
		readers = append(readers, w)
		go send(t, b, w, "busy", true, content)
	}
	synctest.Wait()
	return readers, letGo
}

func (b *Budget) holds() (memory, disk int64) {
	memory, _ = b.passing.Load()
	disk, _ = b.unread.Load()
	return memory, disk
}

var page = bytes.Repeat([]byte("0123456789abcdef"), 1<<16)

func TestSlowReadersKeepToTheirOwnersShareAndStillGetItAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(nil, nil)
		readers, letGo := slowReaders(t, b, 12, page)
		if memory, disk := b.holds(); memory != 6<<20 || disk != 6<<20 {
			t.Errorf("they hold %d bytes of memory and %d of disk", memory, disk)
		}
		close(letGo)
		synctest.Wait()
		for _, w := range readers {
			if !bytes.Equal(w.Body.Bytes(), page) {
				t.Errorf("a reader got %d other bytes", w.Body.Len())
			}
		}
		if memory, disk := b.holds(); memory+disk != 0 {
			t.Errorf("%d bytes of memory and %d of disk are left over", memory, disk)
		}
	})
}

func TestSlowReadersStarveNobodyAndAreCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(nil, nil)
		b.unread.Each = 2 << 20
		slowReaders(t, b, 8, page)
		began := time.Now()
		for name, c := range map[string]struct {
			ownerID      string
			isRead       bool
			size, status int
		}{
			"another owner's page":       {"other", true, len(page), http.StatusOK},
			"their own small read":       {"busy", true, free, http.StatusOK},
			"their own large claim":      {"busy", false, len(page), http.StatusOK},
			"one more of the same pages": {"busy", true, len(page), http.StatusServiceUnavailable},
		} {
			w := httptest.NewRecorder()
			send(t, b, w, c.ownerID, c.isRead, page[:c.size])
			if w.Code != c.status || (c.status == http.StatusOK) != (w.Body.Len() == c.size) || time.Since(began) > 0 {
				t.Errorf("%s: got %d with %d bytes, after %v", name, w.Code, w.Body.Len(), time.Since(began))
			}
		}
		time.Sleep(46 * time.Second)
		synctest.Wait()
		memory, disk := b.holds()
		if cut := testutil.ToFloat64(b.unsent.WithLabelValues("slow_reader")); cut != 8 || memory+disk != 0 {
			t.Errorf("%v were cut off, and %d bytes are left over", cut, memory+disk)
		}
	})
}

func TestFewReadsAreMadeAtOnceAndOneThatWaitsGivesWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(nil, nil)
		var begun atomic.Int32
		for _, ownerID := range []string{"busy", "busy", "busy", "other"} {
			go func() {
				if b.Answer(httptest.NewRecorder(), ownerID).BeginRead(t.Context()) == nil {
					begun.Add(1)
				}
			}()
		}
		synctest.Wait()
		before := begun.Load()
		time.Sleep(longestMaking)
		synctest.Wait()
		if before != 3 || begun.Load() != 4 {
			t.Errorf("%d began at once, and %d in the end", before, begun.Load())
		}
	})
}
