package limit

import (
	"strconv"
	"testing"
	"time"
)

func TestIdleKeysAreForgottenAndBusyOnesAreNot(t *testing.T) {
	r, now := New(1, "RATE"), time.Now()
	for range burstSeconds {
		if err := r.Take("busy", now); err != nil {
			t.Fatal(err)
		}
	}
	for i := range 10_000 {
		now = now.Add(time.Second)
		if r.Take(strconv.Itoa(i), now) != nil || r.Take("busy", now) != nil {
			t.Fatalf("a call within the rate is refused after %d s", i)
		}
		if r.Take("busy", now) == nil {
			t.Fatalf("a call over the rate passes after %d s", i)
		}
	}
	if len(r.buckets) > 100 {
		t.Errorf("%d buckets are kept", len(r.buckets))
	}
}
