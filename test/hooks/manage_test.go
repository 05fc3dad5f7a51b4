package hooks_test

import (
	"encoding/base64"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

func TestTheFourVerbs(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.agent.Call("list_notify_hooks", nil).Has(J{"hooks": []J{}, "ceiling": J{"max": 5, "used": 0}})

		receiver := r.receiver()
		url := receiver.URL + "/sb"
		created := r.agent.Call("create_notify_hook", J{"url": " " + url + "\n", "queues": []string{"reviews"}, "ignore_presence": true}).
			Has(J{"url": url, "queues": []string{"reviews"}, "ignore_presence": true, "enabled": true})
		h := hook{receiver, created.Str("hook_id"), created.Str("signing_secret"), r}
		encoded, prefixed := strings.CutPrefix(h.secret, "whsec_")
		if key, err := base64.StdEncoding.DecodeString(encoded); !prefixed || err != nil || len(key) != 32 {
			t.Errorf("the secret %q is not whsec_ and 32 bytes in padded base64", h.secret)
		}
		h.shows(J{"url": url, "enabled": true, "remind": false, "consecutive_failures": 0, "created_at": r.now(), "signing_secret": nil})
		list := r.agent.Call("list_notify_hooks", nil).Has(J{"ceiling.used": 1})
		for _, field := range []string{"disabled_reason", "last_status", "last_error", "last_attempt_at", "rotated_at"} {
			equal(t, field, list.Get("hooks.0."+field).Raw, "null")
		}

		r.jump(time.Minute)
		r.push(J{"queue": "reviews"})
		h.rotate().Has(J{"hook_id": h.id, "enabled": true, "previous_secret_valid_until": r.now().Add(24 * time.Hour)})
		h.shows(J{"last_status": 202, "last_error": nil, "last_attempt_at": r.now(), "rotated_at": r.now(), "signing_secret": nil})

		r.agent.Call("delete_notify_hook", J{"hook_id": h.id}).Has(J{"deleted": true})
		r.agent.Call("delete_notify_hook", J{"hook_id": h.id}).Refused("not_found")
		r.agent.Call("rotate_notify_hook", J{"hook_id": h.id}).Refused("not_found")
		r.push(J{"queue": "reviews"})
		h.heard("created")
	})
}

func TestABadHookIsRefusedAndNotStored(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.net.resolve("example.com", public)
		for _, url := range []string{
			"", "example.com/sb", "ftp://example.com/", "https://user:word@example.com/", "https://example.com:0/",
			"https://example.com/a\nb", "https://unknown.example/", "https://example.com/" + strings.Repeat("a", 2048),
		} {
			r.agent.Call("create_notify_hook", J{"url": url}).Refused("invalid_argument", "url")
		}
		r.agent.Call("create_notify_hook", nil).Refused("invalid_argument", "url")
		r.agent.Call("create_notify_hook", J{"url": "https://example.com/", "queues": []string{"payroll"}}).Refused("forbidden", "payroll")

		ungranted := r.endpoint.Owner.Vend(J{"name": "plain", "verbs": nil}).Connect()
		ungranted.Call("create_notify_hook", J{"url": "https://example.com/"}).Refused("forbidden")
		equal(t, "stored hooks", r.Count(`SELECT COUNT(*) FROM notify_hooks`), 0)
	})
}

func TestTheCeilingHoldsAgainstCreatesThatRace(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		args := J{"url": r.receiver().URL}
		var made atomic.Int32
		var creators sync.WaitGroup
		for i := range 12 {
			owner := r.endpoint.Owner.On(r.servers[i%len(r.servers)])
			creators.Go(func() {
				if a := owner.Do("POST /endpoints/"+r.endpoint.Slug+"/hooks", args); a.Code == "" {
					made.Add(1)
				} else {
					a.Refused("ceiling_exceeded", "SWITCHBOARD_NOTIFY_HOOK_MAX")
				}
			})
		}
		creators.Wait()
		equal(t, "hooks made", made.Load(), 2)

		id := r.agent.Call("list_notify_hooks", nil).Has(J{"ceiling": J{"max": 2, "used": 2}}).Str("hooks.0.hook_id")
		r.owner("POST /hooks/"+id+"/disable", nil).OK()
		r.agent.Call("create_notify_hook", args).Refused("ceiling_exceeded")
		r.endpoint.Owner.Vend(J{"name": "sibling"}).Connect().Call("create_notify_hook", args).OK()
		r.agent.Call("delete_notify_hook", J{"hook_id": id}).OK()
		r.agent.Call("create_notify_hook", args).OK()
	}, testbed.Settings{"NOTIFY_HOOK_MAX": "2"})
}

func TestACeilingOfZeroTurnsHooksOff(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		const announcement = "notify hooks are off"
		h := r.hook(J{"remind": true})
		h.turn("disable")
		r.push()
		equal(t, "announced while on", strings.Contains(r.Logs(), announcement), false)

		r.restart(hooksOff)
		equal(t, "announced at the start", strings.Contains(r.Logs(), announcement), true)
		r.agent.Call("create_notify_hook", J{"url": h.URL}).Refused("ceiling_exceeded", "SWITCHBOARD_NOTIFY_HOOK_MAX")
		r.agent.Call("list_notify_hooks", nil).Has(J{"ceiling": J{"max": 0, "used": 1}})
		h.turn("enable")
		r.push()
		h.staysQuiet()
		h.heard()
	})
}

func TestHooksThatAreTurnedOnAgainCatchUp(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		h := r.hook()
		r.restart(hooksOff)
		r.push()
		r.push()
		r.restart()
		h.caughtUp(2)
	})
}

// In a rolling restart the old replica takes work long after the new one is up.
func TestTurningHooksOnOneReplicaAtATimeStrandsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(testbed.New(t, dbtest.Postgres(t)))
	h := r.hook()
	r.restart(hooksOff)
	r.servers[1].Stop()
	r.servers[1] = r.Start()
	r.pass(time.Minute)

	r.push()
	r.servers[0].Stop()
	r.servers[0] = r.Start()
	h.caughtUp(1)
}

func TestTheOwnerDisablesAndEnables(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		h := r.hook()
		h.turn("disable").Has(J{"enabled": false, "disabled_reason": "operator", "disabled_at": r.now()})
		h.turn("disable")
		equal(t, "hooks disabled by their owner", r.disabled("operator"), 1)
		r.push()
		h.rotate().Has(J{"enabled": false})
		h.shows(J{"enabled": false, "disabled_reason": "operator"})
		h.staysQuiet()

		h.turn("enable").Has(J{"enabled": true, "disabled_reason": nil, "disabled_at": nil})
		h.caughtUp(1)
		h.turn("enable") // it was on, so it missed nothing
		h.staysQuiet()
		r.push()
		h.heard("catch_up", "created")
	})
}

func TestAnOwnersDisableOutranksAnEarlierReason(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		h := r.hook()
		h.Status(http.StatusGone)
		r.push()
		h.turn("disable")
		h.rotate().Has(J{"enabled": false})
	})
}

func TestAHookHearsOnlyItsEndpointAndItsQueues(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		all, reviews := r.hook(), r.hook(J{"queues": []string{"reviews"}})
		grant := func(queues ...string) { r.owner("PATCH /endpoints/"+r.endpoint.Slug, J{"queues": queues}).OK() }
		r.endpoint.Owner.Vend(J{"name": "sibling"}).Push()
		r.servers[0].Owner().Vend().Push()
		r.push(J{"queue": "inbox"})
		id := r.push(J{"queue": "reviews"})
		all.heard(times(2, "created")...)
		reviews.heard("created").Has(J{"todo_id": id})

		// An empty filter follows the grant. One whose queues are all gone is not empty.
		r.owner("POST /todos/"+id+"/cancel", nil).OK()
		grant("inbox", "alerts")
		r.push(J{"queue": "alerts"})
		all.heard(times(3, "created")...).Has(J{"queue": "alerts"})
		reviews.turn("disable")
		reviews.turn("enable")
		reviews.staysQuiet()

		grant("inbox", "alerts", "reviews")
		r.push(J{"queue": "reviews"})
		reviews.heard(times(2, "created")...)
	})
}
