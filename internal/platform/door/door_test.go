package door

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

func newDoor() *Door {
	return New(nil, func(r *http.Request) string { return r.RemoteAddr }, func(ownerID string) string { return strings.TrimSuffix(ownerID, "-team") }, testPlaces)
}

func from(addr string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.RemoteAddr = addr
	return r
}

var errBad = fault.New(fault.Unauthorized, "no")

func TestAFloodOfBadKeysTakesOneLookupAndDelaysNoGoodOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, good := newDoor(), func() error { return nil }
		_ = d.Check(from("proxy"), "known", good)
		var lookups atomic.Int32
		for range 100 {
			go func() {
				_ = d.Check(from("proxy"), "bad", func() error {
					lookups.Add(1)
					<-t.Context().Done()
					return errBad
				})
			}()
		}
		synctest.Wait()
		began := time.Now()
		_, _ = d.Check(from("proxy"), "known", good), d.Check(from("elsewhere"), "new", good)
		if lookups.Load() != 1 || time.Since(began) > 0 {
			t.Errorf("the flood has %d lookups, and good keys waited %v", lookups.Load(), time.Since(began))
		}
		if err := d.Check(from("proxy"), "also new", good); err != nil || time.Since(began) != patience {
			t.Errorf("behind a lookup that hangs, a new key got %v after %v", err, time.Since(began))
		}
	})
}

func TestARevokedKeyIsRefusedAndAFloodIsSlowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, began := newDoor(), time.Now()
		_ = d.Check(from("a"), "key", func() error { return nil })
		for range refusalBurst + 1 {
			if d.Check(from("a"), "key", func() error { return errBad }) == nil {
				t.Fatal("it passed")
			}
		}
		if len(d.known) > 0 || time.Since(began) != stall {
			t.Errorf("%d keys are known, and the refusals took %v", len(d.known), time.Since(began))
		}
	})
}
