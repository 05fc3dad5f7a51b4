//go:build linux

package faults_test

import (
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
)

// spell is a time in which a receiver hangs, or else flaps.
type spell struct {
	from, until time.Time
	hangs       bool
}

// spells fills the time until the storm ends. A long storm has some that
// outlast the 20 s for which the server waits for a sink.
func (tr *traffic) spells() (spells []spell) {
	dice := rand.New(rand.NewPCG(*seed, uint64(tr.serial.Add(1))))
	longest := min(time.Until(tr.stormEnds)*2/3, 30*time.Second)
	for at, hangs := time.Now(), dice.IntN(2) == 0; at.Before(tr.stormEnds); hangs = !hangs {
		from := at.Add(between(dice, longest/8, longest/2))
		at = from.Add(min(between(dice, longest/3, longest), tr.stormEnds.Sub(from)))
		spells = append(spells, spell{from, at, hangs})
	}
	return spells
}

// listen serves until the test ends. take gets only the calls that are not
// turned away, so one that failed counts for nothing. It returns their status.
func (tr *traffic) listen(what string, take func(testbed.Call) int) (url string) {
	spells := tr.spells()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the caller was killed
		}
		for _, s := range spells {
			if now := time.Now(); now.Before(s.from) || now.After(s.until) || !s.hangs && rand.N(3) == 0 {
				continue
			}
			tr.note(func(h *history) { h.retried[what+" turned away"]++ })
			s.turnAway(w, r)
			return
		}
		w.WriteHeader(take(testbed.Call{Answer: testbed.Answer{Result: gjson.ParseBytes(body), Header: r.Header}}))
	}))
	tr.site.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func (s spell) turnAway(w http.ResponseWriter, r *http.Request) {
	switch roll := rand.N(5); {
	case s.hangs:
		pause(r.Context(), time.Until(s.until))
		panic(http.ErrAbortHandler)
	case roll < 2:
		panic(http.ErrAbortHandler)
	case roll < 4:
		w.WriteHeader(http.StatusServiceUnavailable)
	default:
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	}
}

// addHook gives the endpoint a hook, and workers that follow it.
func (tr *traffic) addHook(e testbed.Endpoint) {
	wakes := make(chan wake, 10_000)
	var secret string
	url := tr.listen("hook call", func(c testbed.Call) int {
		tr.note(func(*history) {
			if !c.SignedWith(secret) {
				tr.site.t.Errorf("a hook's call is not signed with its secret: %s", c.Raw)
			}
		})
		wakes <- wake{endpoint: c.Str("endpoint"), todo: c.Str("todo_id")}
		return http.StatusAccepted
	})
	made := e.Owner.Do("POST /endpoints/"+e.Slug+"/hooks", J{"url": url}).OK()
	tr.note(func(h *history) { secret, h.hooked = made.Str("signing_secret"), append(h.hooked, e.Slug) })
	for range 4 {
		tr.workers.Go(func() { tr.followHook(e, wakes) })
	}
}

// addSink adds a double of Gotify.
func (tr *traffic) addSink(name string, perMinute int) {
	tr.note(func(h *history) { h.messages[name] = nil })
	url := tr.listen("message", func(c testbed.Call) int {
		if c.Header.Get("X-Gotify-Key") != name {
			return http.StatusUnauthorized
		}
		if tr.toRefuse.Add(-1) >= 0 {
			tr.note(func(h *history) { h.retried["message refused"]++ })
			return http.StatusNotFound
		}
		tr.note(func(h *history) { h.messages[name] = append(h.messages[name], c.Str("message")) })
		return http.StatusOK
	})
	tr.site.owner().AddGotify(name, url, name, J{"budget": J{"per_hour": 100_000, "per_minute": perMinute}})
}

// mendSinks ends their refusals, once there has been one. What they missed goes with the
// next message, and without one only after 15 minutes, so it sends one.
func (tr *traffic) mendSinks() {
	testbed.Eventually(tr.site.t, "a sink refuses a message", func() (refused bool) {
		tr.note(func(h *history) { refused = h.retried["message refused"] > 0 })
		return refused
	})
	tr.toRefuse.Store(0)
	tr.site.owner().Do("POST /endpoints/"+tr.busy.Slug+"/notify", J{"title": "the faults are over"}).OK()
}
