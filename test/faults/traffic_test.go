//go:build linux

package faults_test

import (
	"context"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// traffic is a site's senders, workers, hook receivers and sinks.
type traffic struct {
	site *site
	plan
	// Workers wait for work on busy and shared, and only hooks wake those on copied and quiet.
	busy, shared, copied, quiet testbed.Endpoint
	// Runners work on steady, and chores feeds it.
	steady testbed.Endpoint
	chores webhook
	// forge fans out to shared and copied. Its deliveries have subjects, and so do those of threads.
	bulk, threads, forge, trickle webhook

	sending, working         context.Context
	stopSending, stopWorking context.CancelFunc
	senders, workers         sync.WaitGroup
	serial, sent             atomic.Int64
	// refusals counts the deliveries that got a 503.
	refusals atomic.Int64
	// toRefuse is how many more messages the sinks answer with 404.
	toRefuse atomic.Int64
	// running has the issues of the runners' commands, none of which ends while lingering is set.
	running   sync.Map
	lingering atomic.Bool

	mu   sync.Mutex
	seen history
}

// plan is what differs between runs.
type plan struct {
	// Until stormEnds, receivers and sinks hang and flap.
	stormEnds time.Time
	// Until retriesEnd, workers may fail a todo in the way that costs 30 s.
	retriesEnd time.Time
	// doomed is how many in a thousand claims are failed for good.
	doomed int
	// tightSink adds a sink whose budget makes it count dead letters and not
	// name them. Its last message may take a minute.
	tightSink bool
}

func newTraffic(s *site, p plan) *traffic {
	tr := &traffic{site: s, plan: p, seen: history{messages: map[string][]string{}, retried: map[string]int{}}}
	tr.working, tr.stopWorking = context.WithCancel(s.t.Context())
	tr.sending, tr.stopSending = context.WithCancel(tr.working)
	s.t.Cleanup(tr.stop)

	owner := s.owner()
	// A subject at its cap would wait for an hour.
	vend := func(name string) testbed.Endpoint {
		return owner.Vend(J{"name": name, "max_attempts": 3, "max_subject_claims_per_hour": 0})
	}
	tr.busy, tr.shared, tr.copied, tr.quiet = vend("busy"), vend("shared"), vend("copied"), vend("quiet")
	tr.bulk, tr.trickle = newWebhook(tr.busy, J{"source_type": "generic"}), newWebhook(tr.quiet, J{"source_type": "generic"})
	github := J{"source_type": "github", "trusted_actors": J{"allow_all": true}}
	tr.threads, tr.forge = newWebhook(tr.busy, github), newWebhook(tr.shared, github)
	tr.steady = vend("steady")
	tr.chores = newWebhook(tr.steady, github)
	// The rule picks two of the three targets.
	tr.forge.targets = []string{tr.shared.Slug, tr.copied.Slug}
	owner.Do("PATCH /webhooks/"+tr.forge.id, J{"targets": []string{tr.copied.Slug, tr.quiet.Slug}}).OK()
	owner.Do("PUT /webhooks/"+tr.forge.id+"/rules", J{"rules": []J{
		{"expr": `.payload.action == "opened"`, "action": J{"queue": "inbox", "endpoints": tr.forge.targets}},
	}}).OK()

	tr.addHook(tr.copied)
	tr.addHook(tr.quiet)
	tr.addSink("roomy", 100_000)
	if p.tightSink {
		tr.addSink("tight", 10)
	}
	return tr
}

func newWebhook(e testbed.Endpoint, fields J) webhook {
	made := e.Owner.Do("POST /endpoints/"+e.Slug+"/webhooks", fields).OK()
	return webhook{made.Str("webhook_id"), program.Must(url.Parse(made.Str("ingest_url"))).Path, made.Str("signing_secret"), []string{e.Slug}}
}

// start sends about 50 deliveries a second.
func (tr *traffic) start() {
	for range 11 {
		tr.senders.Go(func() { tr.keepSending(tr.bulk, 500*time.Millisecond) })
		tr.senders.Go(func() { tr.keepSending(tr.threads, 500*time.Millisecond) })
	}
	for range 4 {
		tr.workers.Go(func() { tr.keepClaiming(tr.shared) })
	}
	for range 12 {
		tr.workers.Go(func() { tr.keepClaiming(tr.busy) })
	}
	for range 4 {
		tr.workers.Go(func() { tr.keepRunning(tr.steady) })
	}
	tr.senders.Go(func() { tr.keepSending(tr.chores, time.Second) })
	tr.senders.Go(func() { tr.keepSending(tr.forge, 250*time.Millisecond) })
	tr.senders.Go(func() { tr.keepSending(tr.trickle, 500*time.Millisecond) })
}

// settle stops new deliveries, waits until no todo and no message is open, and
// stops the workers. It nudges nothing: the server's own timers must get there.
// If they do not, the test fails but goes on, so that the checker can say what was left.
func (tr *traffic) settle(patience time.Duration) {
	t := tr.site.t
	tr.stopSending()
	defer time.AfterFunc(patience, tr.stopWorking).Stop()
	tr.senders.Wait()
	// Lists from the API are not of one moment, so a todo could slip between them.
	database := tr.site.at.Open(t)
	for pause(tr.working, 200*time.Millisecond) {
		if program.Must(db.Value[bool](t.Context(), database, `SELECT NOT EXISTS (SELECT 1 FROM todos WHERE finished_at IS NULL)
			AND NOT EXISTS (SELECT 1 FROM notifications WHERE state = 'pending')`)) {
			break
		}
	}
	if tr.working.Err() != nil {
		t.Errorf("todos or messages are still open after %v", patience)
	}
	tr.stop()
}

func (tr *traffic) stop() {
	tr.stopWorking()
	tr.senders.Wait()
	tr.workers.Wait()
}

// note reads or changes the history.
func (tr *traffic) note(f func(*history)) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	f(&tr.seen)
}

// insist repeats a request until its answer is one that a client would not try
// again after. It gives up only when the traffic stops.
func (tr *traffic) insist(what string, request func() testbed.Answer) (a testbed.Answer, answered bool) {
	for {
		switch a = request(); a.Code {
		case "network", "unavailable":
			tr.note(func(h *history) { h.retried[what+" "+a.Code]++ })
		case noReplica:
		default:
			// No fault excuses any other refusal: most senders would not come back.
			if a.Code != "conflict" && (a.Code != "" || a.Status >= http.StatusMultipleChoices) {
				tr.site.t.Errorf("a %s got %d %s: %s", what, a.Status, a.Code, a.Message)
			}
			return a, true
		}
		if !pause(tr.working, 100*time.Millisecond) {
			return a, false
		}
	}
}

// pause reports whether ctx outlasted it.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
