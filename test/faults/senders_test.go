//go:build linux

package faults_test

import (
	crand "crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

type webhook struct {
	id, path string
	secret   string // empty for a generic one
	// targets is the slugs of the endpoints that each delivery is for.
	targets []string
}

// keepSending keeps to its pace however long answers take, up to the gap. A
// database's size is a high-water mark, so an uneven load would look like growth.
func (tr *traffic) keepSending(w webhook, gap time.Duration) {
	pause(tr.sending, rand.N(gap))
	for tick := time.Tick(gap); tr.sending.Err() == nil; <-tick {
		tr.deliver(w)
	}
}

// burst starts many deliveries at once, and returns when so many are
// acknowledged. A fault that comes then meets commits that are under way.
func (tr *traffic) burst(acknowledged int) {
	var done atomic.Int64
	for i := range burstSize {
		w := tr.bulk
		if i%16 == 0 {
			w = tr.forge
		} else if i%2 == 0 {
			w = tr.threads
		}
		tr.senders.Go(func() {
			tr.deliver(w)
			done.Add(1)
		})
	}
	testbed.Eventually(tr.site.t, "a burst is taken", func() bool { return done.Load() >= int64(acknowledged) })
}

const (
	burstSize = 48
	// perIssue is how many deliveries in a row are about one issue.
	perIssue = 24
)

// deliver sends a new delivery about the latest issue.
func (tr *traffic) deliver(w webhook) delivery {
	return tr.deliverAbout(w, 1+tr.sent.Load()/perIssue)
}

// newIssue returns a number that deliver never gets to.
func (tr *traffic) newIssue() int64 { return 1e9 + tr.serial.Add(1) }

// deliverAbout sends a new delivery until it gets a 2xx, and now and then once more.
func (tr *traffic) deliverAbout(w webhook, issue int64) delivery {
	n := tr.sent.Add(1)
	d := delivery{id: fmt.Sprint("delivery-", n), targets: w.targets}
	noise := make([]byte, 100+rand.N(2000))
	if n%300 == 0 { // stored in chunks, and on PostgreSQL in a commit of its own
		noise = make([]byte, 300<<10)
	}
	_, _ = crand.Read(noise) // never fails
	body := testbed.Bytes(J{"title": d.id, "action": "opened", "repository": J{"full_name": "acme/api"},
		"issue": J{"number": issue, "title": d.id, "body": hex.EncodeToString(noise)}}, true)
	d.size, d.sum = len(body), sha256.Sum256(body)
	headers := []string{"X-Delivery-Id", d.id}
	if w.secret != "" {
		headers = append(testbed.GitHub(w.secret, "issues", body), "X-GitHub-Delivery", d.id)
	}
	for again := true; again; again = rand.N(20) == 0 {
		a, answered := tr.insist("delivery", func() testbed.Answer {
			a := tr.site.send(w.path, body, headers...)
			if a.Status == http.StatusServiceUnavailable {
				tr.refusals.Add(1)
			}
			return a
		})
		if !answered {
			tr.site.t.Errorf("%s was never taken: %s %s", d.id, a.Code, a.Message)
			break
		}
		var todos []string
		for _, id := range a.Get("todos.#.id").Array() {
			todos = append(todos, id.Str)
		}
		if len(d.receipts) == 0 {
			d.storedUnanswered = !a.Get("todos.0.created").Bool()
		}
		d.receipts = append(d.receipts, todos)
	}
	tr.note(func(h *history) { h.deliveries = append(h.deliveries, d) })
	return d
}
