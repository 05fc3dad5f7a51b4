package queue

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/flight"
	"github.com/switchboard/switchboard/internal/platform/upload"
	"github.com/switchboard/switchboard/internal/wire"
)

// The queue has no database, so reading the payload without its memory would panic.
func TestATodoComesWithoutItsBriefIfThereIsNoMemoryForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := New(Config{Clock: clockwork.NewRealClock(), Metrics: prometheus.NewRegistry(), Memory: flight.NewBudget(nil, nil)})
		release, err := q.Memory.Reserve(t.Context(), "other", upload.Max)
		if err != nil {
			t.Fatal(err)
		}
		defer release()
		start := time.Now()
		got, err := q.payload(t.Context(), &row{ownerID: "owner", payloadSize: upload.Max}, event.Fetched{}, reading{}, wire.MaxResult)
		if err != nil || !got.Truncated || got.Brief != nil || time.Since(start) != briefWait {
			t.Errorf("got %+v, %v after %v", got, err, time.Since(start))
		}
	})
}
