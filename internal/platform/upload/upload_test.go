package upload

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	"github.com/klauspost/compress/gzip"

	"github.com/switchboard/switchboard/internal/platform/flight"
)

func gzipped(size int) *http.Request {
	var body bytes.Buffer
	w := gzip.NewWriter(&body)
	_, _ = w.Write(make([]byte, size))
	_ = w.Close()
	r := httptest.NewRequest(http.MethodPost, "/", &body)
	r.Header.Set("Content-Encoding", "gzip")
	return r
}

// readNow fails if the body would have to wait.
func readNow(t *testing.T, bs Reader, ownerID string, r *http.Request, size int) {
	t.Helper()
	got := make(chan int, 1)
	go func() {
		if body, err := bs.ReadAt(t.Context(), ownerID, ownerID, r, false); err == nil {
			got <- len(body.Plain)
			body.Release()
		}
	}()
	if synctest.Wait(); len(got) == 0 || <-got != size {
		t.Errorf("%s's body of %d bytes waits, or is not whole", ownerID, size)
	}
}

func TestAnotherOwnersBodiesWaitBehindNoBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bs := NewReader(nil, nil)
		for _, size := range []int64{Max, flight.Usual, flight.Usual, flight.Usual, flight.Usual} {
			_, _ = bs.Reserve(t.Context(), "busy", size)
		}
		for _, size := range []int{8 << 20, 8 << 20, 8 << 20, 8 << 20, 1 << 19} {
			go func() { _, _ = bs.Read(t.Context(), "busy", gzipped(size)) }()
		}
		synctest.Wait()
		for _, size := range []int{2 << 20, flight.Usual / 2} {
			readNow(t, bs, "other", gzipped(size), size)
		}
	})
}

func TestSlowSmallBodiesGoToDiskOnceTheirOwnersShareIsFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bs := NewReader(nil, nil)
		for range 48 {
			slow, sender := io.Pipe()
			defer func() { _ = sender.Close() }()
			r := httptest.NewRequest(http.MethodPost, "/", slow)
			r.ContentLength = flight.Small
			go func() { _, _ = bs.Read(t.Context(), "busy", r) }()
		}
		synctest.Wait()
		for ownerID, want := range map[string]bool{"busy": true, "other": false} {
			s := bs.Spool(ownerID)
			if _, err := s.Write(make([]byte, 20<<10)); err != nil || s.OnDisk() != want {
				t.Errorf("%s: on disk %v, %v", ownerID, s.OnDisk(), err)
			}
			s.Discard()
			readNow(t, bs, ownerID, httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(make([]byte, 20<<10))), 20<<10)
		}
	})
}

func TestALargeBodyThatIsDecodedHasTheMemoryToItselfAndComesBackFromItsFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bs, sent := NewReader(nil, nil), bytes.Repeat([]byte("0123456789"), 1<<20)
		body, err := bs.ReadAt(t.Context(), "busy", "url", httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(sent)), true)
		if err != nil {
			t.Fatal(err)
		}
		defer body.Release()
		if _, err := bs.Reserve(t.Context(), "other", 2<<20); !errors.Is(err, flight.ErrNoTurn) {
			t.Errorf("beside its three copies, another payload got %v", err)
		}
		held := -1
		if err := body.Without(func() { held = len(body.Plain) }); err != nil || held != 0 || !bytes.Equal(body.Plain, sent) {
			t.Errorf("%d bytes were held meanwhile, and %d came back, with %v", held, len(body.Plain), err)
		}
	})
}
