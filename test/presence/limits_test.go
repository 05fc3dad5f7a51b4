package presence_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestAClosedEndpointHoldsClaimsAndHintsUntilItReopens(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		closed := func(held, code, why string, grants J, reopen func()) story {
			return story{held, nil, func() {
				r.Agent.Call("claim", J{"id": r.Endpoint.Push(), "lease_ttl_seconds": 86400}).OK()
				url := r.Do("POST /webhooks", J{"source_type": "generic", "target_queue": "inbox"}).OK().Str("ingest_url")
				r.Change(grants)
				r.Jump(10 * time.Minute)
				hooks := []*receiver{r.hook(nil), r.hook(J{"ignore_presence": true, "remind": true})}
				stream := r.Listen(1)
				r.Fill(2)
				id := testbed.Send(r.T, "POST", url, J{}).OK().Str("todos.0.id")

				r.Agent.Call("clock_out", nil).OK()
				r.Agent.Call("clock_in", nil).OK()
				r.Agent.Call("change_endpoint", J{"paused": false, "max_claims_per_hour": 0}).Refused("network")
				asAgent := r.Owner
				asAgent.Key = r.Endpoint.Token
				asAgent.Do("PATCH /endpoints/"+r.Endpoint.Slug, J{"paused": false, "max_claims_per_hour": 0}).Refused("unauthorized")

				r.Jump(10 * time.Minute)
				r.claim().Has(J{"empty": true, "held": held})
				r.Do("POST /claim", nil).Has(J{"empty": true, "held": held})
				r.Agent.Call("claim", J{"id": id}).Refused(code, why)
				r.Owner.Do("POST /todos/"+id+"/claim", nil).Refused(code, why)
				stream.Hears()
				hooks[0].hears()
				hooks[1].hears()

				reopen()
				r.Jump(time.Second, time.Minute)
				for _, h := range hooks {
					h.hears("catch_up").Has(J{"pending": 3})
				}
				stream.Hears("catch_up").Has(J{"meta.pending": "3"})
				r.claim().Has(J{"empty": false})
			}}
		}
		capped := J{"max_claims_per_hour": 1}
		r.tell(
			closed("paused", "conflict", "paused", J{"paused": true}, func() { r.Change(J{"paused": false}) }),
			closed("capped", "rate_limited", "cap of 1", capped, func() { r.Change(J{"max_claims_per_hour": nil}) }),
			closed("capped", "rate_limited", "cap of 1", capped, func() {
				r.claim().Has(J{"resume_at": r.at(9, 0)})
				r.JumpTo(r.at(9, 0))
			}),
		)
	})
}

func TestResumingWhileOutCatchesUpOnlyHooksThatIgnorePresence(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		r.Vend(J{"paused": true, "shift": office})
		held, eager := r.hook(nil), r.hook(J{"ignore_presence": true})
		r.Fill(2)
		r.Settle()
		r.Change(J{"paused": false})
		r.Jump(time.Second, time.Minute)
		eager.hears("catch_up")
		held.hears()
		r.Jump(time.Hour, time.Minute)
		held.hears("shift_start")
		eager.hears()
	})
}

func TestReopeningWakesWaitingClaims(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		r.Vend(J{"paused": true, "max_claims_per_hour": 3})
		r.Fill(4)
		answers := r.wait(3, 1, 3, J{"lease_ttl_seconds": 86400})
		r.Change(J{"paused": false})
		for range 3 {
			(<-answers).Has(J{"empty": false})
		}
		r.Jump(time.Hour - 10*time.Second)
		answers = r.wait(1, 1, 1, nil)
		r.Jump(10 * time.Second)
		(<-answers).Has(J{"empty": false})
	})
}

// Each round offers more claimers and more work than any cap has room for, so
// the count must be just what the last hour leaves: no more, and no less.
func TestReplicasTogetherNeverExceedTheHourlyCap(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		const claimers = 10
		queues := []string{"inbox", "reviews", "builds"}
		r.Vend(J{"queues": queues})
		var claims []time.Time
		limit, made := 0, 0
		for round, c := range []struct{ minutes, limit int }{
			{0, 3}, {20, 7}, {20, 7}, {19, 7}, {1, 7}, {20, 2}, {39, 2}, {1, 2}, {30, 5}, {30, 5}, {1, 0}, {1, 9}, {58, 16}, {61, 4}, {60, 4},
		} {
			// Every other round the claims come before the background work has seen the time.
			if wait := time.Duration(c.minutes) * time.Minute; round%2 == 0 {
				r.StepTogether(wait)
			} else {
				r.Clock.Advance(wait)
			}
			if c.limit != limit {
				limit = c.limit
				r.Change(J{"max_claims_per_hour": limit})
			}
			for ; made < len(claims)+claimers; made++ {
				r.Endpoint.Push(J{"queue": queues[made%len(queues)]})
			}
			now, before := r.Clock.Now(), len(claims)
			want := claimers
			if lastHour := slices.DeleteFunc(slices.Clone(claims), func(at time.Time) bool { return now.Sub(at) >= time.Hour }); limit > 0 {
				want = min(max(limit-len(lastHour), 0), claimers)
			}
			var mu sync.Mutex
			testbed.Together(claimers, func(i int) {
				owner := r.Owner.On(r.Replica(i))
				next := owner.Do("POST /endpoints/"+r.Endpoint.Slug+"/claim", nil).Refused("")
				if id := next.Str("todo.id"); id != "" {
					owner.Do("POST /todos/"+id+"/complete", nil).Refused("")
					mu.Lock()
					defer mu.Unlock()
					claims = append(claims, now)
				}
			})
			if got := len(claims) - before; got != want {
				t.Fatalf("round %d, with a cap of %d: %d claims, want %d", round, limit, got, want)
			}
		}
	}, testbed.Settings{"RETENTION": "5m"})
}

func TestAStallIsToldUnlessTheOwnerArrangedIt(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		const stalled, capped = "Queue stalled · inbox", "Hourly cap reached · inbox"
		phone := r.phone()
		toldAfter := func(wait time.Duration) {
			r.T.Helper()
			r.Jump(wait - time.Minute)
			phone.hears()
			r.Jump(time.Minute, time.Minute, 2*day)
			phone.hears(stalled)
		}
		r.tell(story{"in", nil, func() {
			r.Endpoint.Push()
			toldAfter(time.Hour)
		}}, story{"paused", J{"paused": true}, func() {
			r.Endpoint.Push()
			r.Jump(2 * day)
			r.Change(J{"paused": false})
			toldAfter(time.Hour)
		}}, story{"out by the owner", nil, func() {
			r.Do("POST /clock_out", nil).OK()
			r.Endpoint.Push()
			r.Jump(2 * day)
			r.Do("POST /clock_in", nil).OK()
			toldAfter(time.Hour)
		}}, story{"out by the agent", nil, func() {
			r.Agent.Call("clock_out", nil).OK()
			r.Endpoint.Push()
			toldAfter(day)
		}}, story{"in and out by the agent", nil, func() {
			r.Endpoint.Push()
			for range 48 {
				phone.hears()
				r.Agent.Call("clock_out", nil).OK()
				r.Agent.Call("clock_in", nil).OK()
				r.Jump(30*time.Minute + time.Second)
			}
			phone.hears(stalled)
		}}, story{"an hour into the shift", J{"shift": "11:00-17:00"}, func() {
			r.Endpoint.Push()
			r.Jump(2*time.Hour, time.Hour)
			toldAfter(time.Hour)
		}}, story{"a whole short shift", J{"shift": "11:00-11:20"}, func() {
			r.Endpoint.Push()
			r.JumpTo(r.at(11, 0))
			toldAfter(20 * time.Minute)
		}}, story{"only the end of a shift", J{"shift": office}, func() {
			r.Jump(time.Hour, 7*time.Hour+30*time.Minute)
			r.Endpoint.Push()
			r.Jump(30*time.Minute, 15*time.Hour)
			phone.hears()
		}}, story{"the cap", J{"max_claims_per_hour": 2}, func() {
			r.Fill(12)
			for range 8 {
				r.claim().Has(J{"empty": false})
				r.Jump(time.Minute, 29*time.Minute)
			}
			phone.hears(capped)
		}})
	})
}

func TestAShiftThatTheOwnerCutShortIsNoStall(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		phone := r.phone()
		cut := func(name string, begin, end func()) story {
			return story{name, J{"shift": office}, func() {
				r.Endpoint.Push()
				r.Jump(time.Hour, 5*time.Minute)
				begin()
				r.JumpTo(r.at(16, 50))
				end()
				r.Jump(10*time.Minute, time.Hour)
				phone.hears()
			}}
		}
		pause, resume := func() { r.Change(J{"paused": true}) }, func() { r.Change(J{"paused": false}) }
		r.tell(
			cut("resumed just before its end", pause, resume),
			cut("resumed after its end", pause, func() { r.Jump(time.Hour); resume() }),
			cut("clocked out for the day", func() { r.Do("POST /clock_out", nil).OK() }, func() {}),
		)
	})
}
