package main

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

const seedEndpoints = 4

var seedQueues = []string{"q0", "q1", "q2", "q3", "q4"}

// history is what is seeded. dead is a part of finished.
type history struct {
	finished, dead, pending int
	// quarantined and queued are events.
	quarantined, queued int
	// behind wait in e0's q0 after a pending todo about busySubject. later wait there for a time, each with its own subject.
	behind, later int
	busySubject   string
	// endpoints are named e0, e1 and so on. 0 means seedEndpoints.
	endpoints int
	// span is how long it took. It ended an hour ago, and earlier by ago.
	span, ago time.Duration
}

// seeded gives the site an owner with the history. It seeds while no server
// runs, since SQLite takes one writer at a time.
func (b *bench) seeded(ctx context.Context, at site, h history) (operatorAPI, error) {
	settings, stored := at.switchboard()
	api := operatorAPI{addr: at.addr}
	err := b.whileServing(ctx, at, func() (err error) {
		if api.key, err = b.addUser(ctx, settings, "bench"); err != nil {
			return err
		}
		return api.createDigest(ctx)
	})
	if err == nil {
		err = h.seed(ctx, stored)
	}
	return api, err
}

func (api operatorAPI) createDigest(ctx context.Context) error {
	for i := range seedEndpoints {
		if err := api.call(ctx, http.MethodPost, "/endpoints", map[string]any{"name": fmt.Sprint("e", i), "queues": seedQueues}, &struct{}{}); err != nil {
			return err
		}
	}
	return api.scheduleDigest(ctx)
}

// scheduleDigest adds a weekly digest that will not come due during the run.
func (api operatorAPI) scheduleDigest(ctx context.Context) error {
	schedule := time.Now().UTC().Add(-time.Hour).Format("TZ=UTC Mon 15:04")
	return api.call(ctx, http.MethodPost, "/digests", map[string]any{"name": "bench", "schedule": schedule}, &struct{}{})
}
