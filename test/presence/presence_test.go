package presence_test

import (
	"slices"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestPresenceIsAnOverrideElseTheShiftElseIn(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		shift := J{"shift": office}
		r.tell(story{"no shift", nil, func() {
			r.shows(J{"state": "in", "cause": "default", "until": nil})
			r.Agent.Call("clock_out", nil).Has(J{"state": "out", "cause": "override", "by": "agent", "until": nil})
			r.Jump(30 * day)
			r.shows(J{"state": "out"})
			r.Agent.Call("clock_in", J{"for": "1m"}).OK()
			r.Jump(time.Hour)
			r.shows(J{"state": "in", "cause": "default"})
		}}, story{"a shift", shift, func() {
			r.shows(J{"state": "out", "cause": "shift", "until": r.at(9, 0)})
			r.JumpTo(r.at(9, 0))
			r.shows(J{"state": "in", "cause": "shift", "until": r.at(17, 0)})
			r.JumpTo(r.at(17, 0))
			r.shows(J{"state": "out", "until": r.at(33, 0)})
		}}, story{"an override ends at its time", shift, func() {
			r.JumpTo(r.at(10, 0))
			r.Agent.Call("clock_out", J{"for": 1800}).Has(J{"until": r.at(10, 30)})
			r.Jump(30*time.Minute - time.Second)
			r.shows(J{"state": "out", "cause": "override"})
			r.Jump(time.Second)
			r.shows(J{"state": "in", "cause": "shift"})
		}}, story{"or at the next edge", shift, func() {
			r.Agent.Call("clock_in", J{"for": "8h"}).Has(J{"state": "in", "cause": "override", "until": r.at(17, 0)})
			r.JumpTo(r.at(9, 0))
			r.shows(J{"state": "in", "cause": "shift"})
			r.Agent.Call("clock_out", J{"for": "72h"}).Has(J{"until": r.at(33, 0)})
			r.JumpTo(r.at(33, 0))
			r.shows(J{"state": "in", "cause": "shift"})
		}}, story{"clocking in outside the shift", shift, func() {
			r.JumpTo(r.at(18, 0))
			for _, length := range []string{"8h1s", "-1h", "0", "soon", "99999999999999999999"} {
				r.Agent.Call("clock_in", J{"for": length}).Refused("invalid_argument", "for")
			}
			r.Agent.Call("clock_in", J{"for": "8h"}).Has(J{"until": r.at(26, 0)})
			r.Agent.Call("clock_in", nil).Has(J{"state": "in", "until": r.at(19, 0)})
			r.Jump(time.Hour)
			r.shows(J{"state": "out", "cause": "shift"})
		}}, story{"the owner's clock-out", nil, func() {
			r.Do("POST /clock_out", nil).OK()
			r.Agent.Call("clock_out", J{"for": "1s"}).Has(J{"by": "owner", "until": nil})
			r.Jump(time.Minute)
			r.Agent.Call("clock_in", nil).Refused("forbidden", "owner")
			r.Change(shift)
			r.Change(J{"shift": nil})
			r.shows(J{"state": "out", "by": "owner"})
			r.Do("POST /clock_in", nil).Has(J{"state": "in"})
		}}, story{"the shift's edge ends an owner's clock-out only if it has no length", shift, func() {
			r.JumpTo(r.at(10, 0))
			r.Do("POST /clock_out", nil).Has(J{"override_ends": r.at(17, 0), "cut_short": nil})
			r.Do("POST /clock_out", J{"for": "7h"}).Has(J{"override_ends": r.at(17, 0), "cut_short": nil})
			r.Do("POST /clock_out", nil).OK()
			r.JumpTo(r.at(17, 0))
			r.shows(J{"state": "out", "cause": "shift", "override_ends": nil, "cut_short": nil})
			r.Agent.Call("clock_in", nil).Has(J{"state": "in"})
			r.Do("POST /clock_out", J{"for": "42h"}).Has(J{"until": r.at(59, 0), "override_ends": r.at(59, 0), "cut_short": nil})
			r.JumpTo(r.at(34, 0))
			r.shows(J{"state": "out", "by": "owner"})
			r.Agent.Call("clock_in", nil).Refused("forbidden", "owner")
			r.JumpTo(r.at(59, 0))
			r.shows(J{"state": "in", "cause": "shift"})
		}}, story{"changing and clearing a shift", nil, func() {
			for _, none := range []any{"", nil} {
				r.Change(shift).Has(J{"presence": "out"})
				r.Do("PATCH", J{"shift": "whenever"}).Refused("invalid_argument", "shift")
				r.Change(J{"max_attempts": 2}).Has(J{"presence": "out"})
				r.Change(J{"shift": none}).Has(J{"presence": "in", "shift": nil})
			}
			r.Change(shift)
			r.Change(J{"shift": "07:00-08:30"})
			r.shows(J{"state": "in", "until": r.at(8, 30)})
			r.Jump(30 * time.Minute)
			r.shows(J{"state": "out"})
		}})
	})
}

func TestAShiftFollowsDaylightSaving(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		r.Vend(J{"shift": "TZ=Europe/Berlin Sat 22:00-06:00"})
		start := r.at(21, 0).Add(5 * day)
		r.shows(J{"state": "out", "until": start})
		r.JumpTo(start)
		r.Jump(7*time.Hour - time.Second)
		r.shows(J{"state": "in"})
		r.Jump(time.Second)
		r.shows(J{"state": "out", "until": start.Add(7*day - time.Hour)})
	})
}

func TestEveryEndpointHasThePresenceVerbs(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		r.Vend(J{"verbs": []string{}})
		var names []string
		for tool, err := range r.Agent.Session.Tools(t.Context(), nil) {
			if err != nil {
				t.Fatal(err)
			}
			names = append(names, tool.Name)
		}
		if slices.Sort(names); !slices.Equal(names, []string{"ack_doorbell", "clock_in", "clock_out", "presence"}) {
			t.Errorf("the tools are %v", names)
		}
		r.Agent.Call("clock_out", nil).Has(J{"state": "out"})
		r.Agent.Call("clock_in", nil).Has(J{"state": "in"})
		r.Agent.Call("ack_doorbell", J{"ring_id": "rg_none"}).Refused("not_found")
		r.claim().Refused("forbidden")
	})
}

func TestComingBackSendsOneCountToEachWhoWasHeld(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		back := func(reason string, leave, comeBack func()) story {
			return story{reason, nil, func() {
				held := []*receiver{r.hook(nil), r.hook(J{"queues": "inbox"})}
				eager, elsewhere := r.hook(J{"ignore_presence": true}), r.hook(J{"queues": "reviews"})
				here, there := r.Listen(0), r.Listen(1)
				leave()
				r.Fill(3)
				r.Jump(10 * time.Minute)
				eager.hears("created", "created", "created")
				held[0].hears()
				here.Hears()
				there.Hears()

				comeBack()
				r.StepTogether(time.Second)
				r.Jump(30 * time.Second)
				for _, h := range held {
					h.hears(reason).Has(J{"type": "todos.backlog", "pending": 3, "queues": []string{"inbox"}, "endpoint": r.Endpoint.Slug})
				}
				eager.hears()
				elsewhere.hears()
				rings := append(here.Take(), there.Take()...)
				if len(rings) != 1 {
					r.T.Fatalf("%d doorbells, want 1", len(rings))
				}
				rings[0].Has(J{"params.meta.reason": reason, "params.meta.pending": "3", "params.meta.todo_id": nil})
			}}
		}
		agent := func(verb string, args J) func() { return func() { r.Agent.Call(verb, args).OK() } }
		owner := func(route string, body J) func() { return func() { r.Do(route, body).OK() } }
		atNine := func() { r.StepTogether(r.at(9, 0).Sub(r.Clock.Now())) }
		r.tell(
			back("clock_in", agent("clock_out", nil), func() {
				testbed.Together(4, func(int) { r.Agent.Call("clock_in", nil).Refused("") })
			}),
			back("shift_start", owner("PATCH", J{"shift": office}), atNine),
			back("override_end", agent("clock_out", J{"for": "1h"}), atNine),
			back("operator", owner("POST /clock_out", nil), owner("POST /clock_in", nil)),
			back("operator", owner("PATCH", J{"shift": office}), owner("PATCH", J{"shift": nil})),
		)
	})
}

func TestComingBackToNothingSendsNothing(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		r.Vend()
		hook, stream := r.hook(nil), r.Listen(0)
		r.Agent.Call("clock_out", nil).OK()
		id := r.Endpoint.Push()
		r.claim().Has(J{"todo.id": id})
		r.Settle()
		r.Do("POST /clock_in", nil).OK()
		r.Jump(time.Second, time.Minute)
		hook.hears()
		stream.Hears()

		r.Endpoint.Push()
		stream.Hears("ready")
		r.Agent.Call("clock_in", nil).OK() // it is in already
		r.Jump(time.Second, time.Minute)
		hook.hears("created")
		stream.Hears()
	})
}

func TestAReturnOutlastsARestart(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		r.Vend(J{"shift": office})
		hook := r.hook(nil)
		r.Fill(3)
		r.Settle()
		r.Agent.Call("clock_in", J{"for": "10m"}).OK()
		r.Restart(time.Minute)
		r.Jump(time.Second, time.Minute)
		hook.hears("clock_in").Has(J{"pending": 3})

		r.Jump(10 * time.Minute)
		r.Restart(2 * time.Hour) // the shift starts with no server running
		r.Jump(time.Second, time.Minute)
		hook.hears("shift_start").Has(J{"pending": 3})
		r.Listen(1).Hears("attach", "attach", "attach")
	})
}

func TestRemindersWaitWhileOut(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		r.Vend()
		held, eager := r.hook(J{"remind": true}), r.hook(J{"remind": true, "ignore_presence": true})
		r.Agent.Call("clock_out", nil).OK()
		r.Endpoint.Push()
		r.Jump(5*time.Minute, 15*time.Minute, 40*time.Minute, 5*time.Hour)
		eager.hears("created", "stalled", "stalled", "stalled", "stalled")
		held.hears()
		r.Agent.Call("clock_in", nil).OK()
		r.Jump(time.Second, 4*time.Minute)
		held.hears("clock_in")
		r.Jump(time.Minute)
		held.hears("stalled")
		eager.hears()
	})
}

func TestOutHoldsOnlyTheClaimsThatAskForIt(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		r.Vend()
		r.Do("POST /clock_out", nil).OK()
		r.Agent.Call("claim", J{"id": r.Endpoint.Push()}).OK()
		r.Fill(3)
		r.claim().Has(J{"empty": false})
		r.claim(J{"only_if_in": true}).Has(J{"empty": true, "held": "out"})
		resting := r.wait(2, 1, 2, J{"only_if_in": true})
		r.Do("POST /clock_in", nil).OK()
		for range 2 {
			(<-resting).Has(J{"empty": false, "held": nil})
		}
	})
}
