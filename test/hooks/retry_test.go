package hooks_test

import (
	"net/http"
	"strconv"
	"testing"
	"time"
)

// justUnder is the last instant before d at which a test can look.
func justUnder(d time.Duration) time.Duration { return d - time.Millisecond }

func TestRetriesKeepTheirIDAndAreSignedAfresh(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		h := r.hook()
		h.Status(http.StatusServiceUnavailable)
		start := r.now()
		r.endpoint.Push()
		r.awaitRetries("http_5xx", 1, 1)
		r.Advance(justUnder(time.Second))
		r.awaitRetries("http_5xx", 1, 1)
		h.heard("created")
		r.Advance(time.Millisecond)
		r.awaitRetries("http_5xx", 2, 1)
		h.Status(http.StatusNoContent)
		r.Advance(justUnder(5 * time.Second))
		r.awaitRetries("http_5xx", 2, 1)
		h.heard(times(2, "created")...)
		r.jump(time.Millisecond)

		last := h.heard(times(3, "created")...)
		for i, after := range []int64{0, 1, 6} {
			call := h.Nth(i + 1)
			equal(t, "id", call.Header.Get("Webhook-Id"), last.Header.Get("Webhook-Id"))
			equal(t, "body", call.Raw, last.Raw)
			equal(t, "timestamp", call.Header.Get("Webhook-Timestamp"), strconv.FormatInt(start.Unix()+after, 10))
			equal(t, "signed", call.SignedWith(h.secret), true)
		}
		h.shows(J{"last_status": 204, "last_error": nil, "consecutive_failures": 0})
		equal(t, "good attempts", r.attempts("ok"), 1)
		equal(t, "delivered", r.notifications(ready, "delivered"), 1)
		equal(t, "failed", r.notifications(ready, "failed"), 0)
		equal(t, "seconds to wake", r.metric("notify_hook_wake_seconds_sum"), 6)
		h.staysQuiet()

		r.push()
		if h.Nth(4).Header.Get("Webhook-Id") == last.Header.Get("Webhook-Id") {
			t.Error("two notifications share an id, so a receiver would ignore the second")
		}
	})
}

func TestWhichStatusesAreRetried(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		cases := []struct {
			status, calls int
			class         any
			hook          hook
		}{
			{status: 200, calls: 1}, {status: 202, calls: 1}, {status: 204, calls: 1},
			{status: 302, calls: 1, class: "redirect"}, {status: 304, calls: 1, class: "redirect"},
			{status: 400, calls: 1, class: "http_4xx"}, {status: 401, calls: 1, class: "http_4xx"},
			{status: 404, calls: 1, class: "http_4xx"}, {status: 422, calls: 1, class: "http_4xx"},
			{status: 408, calls: 3, class: "http_4xx"},
			{status: 500, calls: 3, class: "http_5xx"}, {status: 501, calls: 3, class: "http_5xx"}, {status: 504, calls: 3, class: "http_5xx"},
		}
		for i := range cases {
			cases[i].hook = r.hook()
			cases[i].hook.Status(cases[i].status)
		}
		r.endpoint.Push()
		r.hold(4)
		for round, wait := range []time.Duration{time.Second, 5 * time.Second} {
			r.awaitRetries("http_4xx", 4+round+1, 0)
			r.awaitRetries("http_5xx", 3*(round+1), 4)
			r.Advance(wait)
		}
		r.settle()

		for _, c := range cases {
			failures := 0
			if c.class != nil {
				failures = 1
			}
			equal(t, "calls for "+strconv.Itoa(c.status), len(c.hook.Calls()), c.calls)
			c.hook.shows(J{"last_status": c.status, "last_error": c.class, "consecutive_failures": failures, "enabled": true})
		}
		for result, want := range map[string]int{"ok": 3, "redirect": 2, "http_4xx": 7, "http_5xx": 9} {
			equal(t, "attempts that ended in "+result, r.attempts(result), want)
		}
		equal(t, "delivered", r.notifications(ready, "delivered"), 3)
		equal(t, "failed", r.notifications(ready, "failed"), 10)
	}, manyHooks)
}

func TestAnAttemptHasFiveSeconds(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		h, answer := r.hook(), make(chan struct{})
		h.Handle(func(http.ResponseWriter, *http.Request) {
			select {
			case <-answer:
			case <-t.Context().Done():
			}
		})
		r.endpoint.Push()
		h.Nth(1)
		r.Advance(justUnder(5 * time.Second))
		close(answer)
		r.settle()
		h.shows(J{"last_status": 200})

		h.Handle(hang(t))
		r.endpoint.Push()
		for i, wait := range []time.Duration{time.Second, 5 * time.Second} {
			h.Nth(2 + i)
			r.Advance(5 * time.Second)
			r.awaitRetries("timeout", 1+i, 1)
			r.Advance(wait)
		}
		h.Nth(4)
		r.jump(5 * time.Second)
		h.shows(J{"last_status": nil, "last_error": "timeout", "consecutive_failures": 1})
		equal(t, "timeouts", r.attempts("timeout"), 3)
	})
}

func TestAChangeStopsTheNextAttempt(t *testing.T) {
	changes := map[string]func(r *rig, h hook, todo string){
		"delete":  func(r *rig, h hook, _ string) { r.agent.Call("delete_notify_hook", J{"hook_id": h.id}).OK() },
		"disable": func(_ *rig, h hook, _ string) { h.turn("disable") },
		"revoke":  func(r *rig, _ hook, _ string) { r.owner("DELETE /endpoints/"+r.endpoint.Slug, nil).OK() },
		"narrower grant": func(r *rig, _ hook, todo string) {
			r.owner("POST /todos/"+todo+"/cancel", nil).OK() // open work holds its queue
			r.owner("PATCH /endpoints/"+r.endpoint.Slug, J{"queues": []string{"inbox"}}).OK()
		},
		"expiry": func(r *rig, _ hook, _ string) { r.Clock.Advance(24 * time.Hour) },
	}
	each(t, func(t *testing.T, r *rig) {
		for name, change := range changes {
			t.Log(name)
			r.use(r.servers[0].Owner().Vend(J{"queues": []string{"inbox", "reviews"}, "ttl": "24h"}))
			h, before := r.hook(), r.attempts("http_5xx")
			h.Status(http.StatusInternalServerError)
			todo := r.endpoint.Push(J{"queue": "reviews"})
			r.awaitRetries("http_5xx", before+1, 1)
			h.Status(http.StatusAccepted)
			change(r, h, todo)
			h.staysQuiet()
			h.heard("created")
		}
	})
}

func TestARotationSignsTheNextAttempt(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		h := r.hook()
		h.Status(http.StatusInternalServerError)
		r.endpoint.Push()
		r.awaitRetries("http_5xx", 1, 1)
		h.Status(http.StatusAccepted)
		fresh := h.rotate().Str("signing_secret")
		r.jump(time.Second)
		retry := h.heard("created", "created")
		equal(t, "signed with the new secret", retry.SignedWith(fresh), true)
		equal(t, "signed with the old secret", retry.SignedWith(h.secret), true)
	})
}
