package events

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestAClientFromDiscoveryToUnsubscribing(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		cb := listen(bed)
		e := bed.Start(httpsOnly).Owner().Vend()

		c := connect(e, cb)
		if names := slices.Sorted(maps.Keys(c.types)); !slices.Equal(names, []string{ready, backlog}) {
			t.Fatalf("the events are %v", names)
		}

		// One check of the callback covers both subscriptions.
		hour := J{"ttlMs": time.Hour.Milliseconds()}
		todos, counts := c.subscribe(ready, hour), c.subscribe(backlog, hour)
		if todos.id == counts.id || todos.refreshBefore.After(bed.Clock.Now().Add(time.Hour)) {
			t.Fatalf("granted %s until %v, and %s", todos.id, todos.refreshBefore, counts.id)
		}

		// A refresh carries them past the first grant.
		first := todos.refreshBefore
		bed.Advance(first.Sub(bed.Clock.Now()) - time.Minute)
		todos.refresh(hour)
		counts.refresh(hour)
		bed.Advance(2 * time.Minute)
		before := todos.woken(e.Push())

		// Both secrets sign after a rotation, and a refresh does not end that.
		old := todos.rotate()
		todos.refresh(hour)
		todo := e.Push(J{"title": "Fix the retry loop"})
		event := todos.woken(todo)
		if !event.signedWith(todos.secret) || !event.signedWith(old) || before.signedWith(todos.secret) || event.signedWith(counts.secret) {
			t.Errorf("signatures before the rotation: %v, and after: %v", before.header, event.header)
		}
		if event.Get("eventId").Str == before.Get("eventId").Str || event.Get("data.summary").Str != "Fix the retry loop" || event.Get("timestamp").Time().Sub(bed.Clock.Now()).Abs() > time.Second {
			t.Errorf("%s came after %s", event.Raw, before.Raw)
		}
		if n := len(cb.challenges()); n != 1 {
			t.Errorf("%d checks of the callback", n)
		}

		for _, woken := range []delivery{before, event} {
			id := woken.Get("data.todo_id").Str
			c.tool("claim", J{"id": id})
			c.tool("complete", J{"id": id})
			e.Owner.Do("GET /todos/"+id, nil).Has(J{"state": "done"})
		}

		// What became ready during a pause comes as one catch-up.
		e.Owner.Do("PATCH /endpoints/"+e.Slug, J{"paused": true}).OK()
		missed := []string{e.Push(), e.Push()}
		bed.Pass(2 * time.Second)
		e.Owner.Do("PATCH /endpoints/"+e.Slug, J{"paused": false}).OK()
		passUntil(bed, "a catch-up", counts.has(catchUp))
		if got := counts.received(catchUp)[0]; got.Get("data.pending").Int() != 2 {
			t.Errorf("the catch-up is %s", got.Raw)
		}
		for range missed {
			if next := c.tool("claim_next", J{}); !slices.Contains(missed, next.Get("todo.id").Str) {
				t.Errorf("claimed %s", next.Raw)
			}
		}

		// A subscription to another URL shows when the next event has gone out.
		witness := c.prepare(ready)
		witness.url += "/witness"
		witness.refresh()
		for _, s := range []*subscription{todos, counts} {
			s.unsubscribe().result()
			s.unsubscribe().refused("unsubscribing twice", notFound)
		}
		unheard(t, e, witness, todos)
		if n := hooks(e); n != 1 {
			t.Errorf("%d hooks are left", n)
		}
	})
}

// unheard checks that a new todo reaches the witness, and none of the others. The
// second todo gives a wrong delivery of the first the time to arrive.
func unheard(t *testing.T, e testbed.Endpoint, witness *subscription, others ...*subscription) {
	t.Helper()
	todo := e.Push()
	witness.woken(todo)
	witness.woken(e.Push())
	for _, s := range others {
		if got := s.received(about(todo)); len(got) > 0 {
			t.Errorf("%s still got %s", s.id, got[0].Raw)
		}
	}
}

func TestASubscriptionLastsAsLongAsItsGrant(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		cb := listen(bed)
		server := bed.Start(httpsOnly)
		e := server.Owner().Vend()
		c := connect(e, cb)

		// No lifetime is refused, and only a floor may lengthen one.
		short := c.subscribe(ready)
		for _, ms := range []int64{1<<53 - 1, 400 * 24 * 3600_000, 0, 1, 600_000} {
			short.refresh(J{"ttlMs": ms})
			if granted := short.refreshBefore.Sub(bed.Clock.Now()); granted.Milliseconds() > max(ms, 600_000) || ms > 3600_000 && granted < time.Hour {
				t.Errorf("asked for %d ms, and got %v", ms, granted)
			}
		}
		long := c.prepare(ready)
		long.url += "/long"
		long.refresh(J{"ttlMs": nil})

		// Both outlive a restart with no call from the client.
		server.Stop()
		e = e.On(bed.Start(httpsOnly))
		c.url = e.MCPURL()
		todo := e.Push()
		one, other := short.woken(todo), long.woken(todo)
		if one.Get("eventId").Str != other.Get("eventId").Str {
			t.Errorf("one event has two ids: %s and %s", one.Raw, other.Raw)
		}

		bed.Advance(short.refreshBefore.Sub(bed.Clock.Now()) - time.Second)
		todo = e.Push()
		short.woken(todo)
		long.woken(todo)
		bed.Advance(2 * time.Second)
		unheard(t, e, long, short)
		short.unsubscribe().refused("after its expiry", notFound)

		// It comes back under the same id.
		short.refresh()
		short.woken(e.Push())
	})
}

func TestASubscriptionEndsWithItsAccess(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		cb := listen(bed)
		owner := bed.Start(httpsOnly).Owner()
		for _, how := range []string{"verbs", "token", "grant", "endpoint"} {
			e := owner.Vend()
			path, holder := "/endpoints/"+e.Slug, e
			var grant testbed.Tokens
			if how == "grant" {
				grant = e.Authorize()
				holder.Token = grant.Access
			}
			s := connect(holder, cb).subscribe(ready)
			s.woken(e.Push())

			switch how {
			case "verbs":
				owner.Do("PATCH "+path, J{"verbs": []string{"work"}}).OK()
			case "token":
				e.Token = owner.Do("POST "+path+"/token", nil).OK().Str("token")
			case "grant":
				owner.Do("DELETE "+path+"/clients/"+grant.GrantID, nil).OK()
			case "endpoint":
				owner.Do("DELETE "+path, nil).OK()
			}
			late := "none"
			if how != "endpoint" {
				late = e.Push()
			}
			passUntil(bed, "terminated, with the "+how, s.has(control("terminated")))
			if got := s.received(control("terminated")); len(got) != 1 || got[0].Get("error.code").Int() != forbidden {
				t.Errorf("%s: %d envelopes, the first %s", how, len(got), got[0].Raw)
			}
			if s.has(about(late))() {
				t.Errorf("%s: an event came after access had ended", how)
			}
			// The transport refuses a dead token before any method runs.
			if again := s.try(); how == "verbs" {
				again.refused("a refresh with no verbs", forbidden)
			} else if again.status != 401 {
				t.Errorf("%s: a refresh got %d %s", how, again.status, again.Raw)
			}
		}
	})
}
