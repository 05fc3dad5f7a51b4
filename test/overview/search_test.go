package overview_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestSearchTakesItsTextLiterallyInAnyCase(t *testing.T) {
	each(t, func(_ *testing.T, s site) {
		e := s.Vend()
		percent, under, greek := e.Push(J{"title": "100% Ärger"}), e.Push(J{"title": `a_b\c`, "queue": "reviews"}), e.Push(J{"title": "ΟΔΟΣ axb 1000"})
		for search, want := range map[string][]string{
			"äRGER": {percent}, "0%": {percent}, "%": {percent}, "a_b": {under}, "_": {under}, `\`: {under}, "οδος": {greek}, "100": {greek, percent},
			"td": nil, strings.ToUpper(under): {under}, under[:22]: {under}, "'; --": nil,
		} {
			s.lists(s.get("/todos?search="+url.QueryEscape(search)), "todos.#.id", want...)
		}
		page := s.get("/todos?search=100&limit=1").Has(J{"todos.0.id": greek})
		s.lists(s.get("/todos?search=100&limit=1&cursor="+page.Str("next_cursor")), "[todos.0.id,next_cursor]", percent)

		// An id gets past no filter, and no grant.
		s.get("/todos?queue=inbox&search=" + under).Has(J{"todos.#": 0})
		s.get("/todos?state=done&search=" + under).Has(J{"todos.#": 0})
		s.Replica(0).Owner().Do("GET /todos?search="+under, nil).Has(J{"todos.#": 0})
		s.Owner.Vend().Connect().Call("list_todos", J{"search": under}).Has(J{"todos.#": 0})
		s.Agent.Call("list_todos", J{"search": under}).Has(J{"todos.#": 1})
	})
}

func TestASearchStopsAndSaysWhereToGoOn(t *testing.T) {
	each(t, func(_ *testing.T, s site) {
		e := s.Vend()
		old := e.Push(J{"title": "needle"})
		s.flood(old, 5000)
		s.Advance(time.Second)
		recent := e.Push(J{"title": "needle", "queue": "reviews"})
		first := s.get("/todos?search=needle")
		s.lists(first, "todos.#.id", recent)
		first.Has(J{"searched_to": s.get("/todos/" + first.Str("next_cursor")).Str("created_at")})
		s.lists(s.get("/todos?search=needle&cursor="+first.Str("next_cursor")), "[todos.#,todos.0.id,next_cursor,searched_to]", "1", old)
		s.lists(s.get("/todos?search="+old), "[todos.0.id,next_cursor]", old)
	})
}

func TestEventsAreListedAcrossAnOwnersEndpoints(t *testing.T) {
	each(t, func(t *testing.T, s site) {
		one := s.Vend()
		first := s.deliver(s.github(), "Red", "ann", "ann")
		s.Do("DELETE", nil).OK()
		two := s.Vend(J{"verbs": []string{"work", "webhooks"}})
		two.Push()
		webhook := s.github()
		second, held := s.deliver(webhook, "Blue", "ann", "ann"), s.deliver(webhook, "Dark red", "eve", "eve")
		testbed.Send(t, http.MethodPost, webhook.Str("ingest_url"), "unsigned")

		all := s.get("/events").Has(J{"refusals.#": 1})
		s.lists(all, "events.#.id", held, second, first)
		s.lists(all, "events.#.endpoint", two.Slug, two.Slug, one.Slug)
		s.lists(s.get("/events?cursor="+s.get("/events?limit=2").Str("next_cursor")), "events.#.id", first)
		s.lists(s.get("/events?search=RED"), "events.#.id", held, first)
		s.lists(s.get("/events?search=RED&disposition=quarantined"), "events.#.id", held)
		s.lists(s.get("/events?search="+first), "events.#.id", first)
		s.lists(s.Replica(0).Owner().Do("GET /events", nil).OK(), "[events.#,refusals]", "0")
		for _, search := range []string{"red", held, first} {
			s.Agent.Call("list_webhook_events", J{"search": search}).Has(J{"events.#": 0})
		}
	})
}

func TestPagesOfEventsMergeRangesThatInterleave(t *testing.T) {
	each(t, func(_ *testing.T, s site) {
		var webhooks []testbed.Answer
		for range 3 {
			s.Vend()
			webhooks = append(webhooks, s.github(), s.github())
		}
		var want []string
		for _, i := range []int{0, 5, 2, 2, 1, 4, 0, 3, 5} {
			actor := []string{"ann", "eve"}[len(want)%2]
			want = append([]string{s.deliver(webhooks[i], "Red", actor, actor)}, want...)
			s.Advance(time.Duration(i%2) * time.Second)
		}
		for cursor := ""; len(want) > 0; want = want[min(2, len(want)):] {
			page := s.get("/events?limit=2&cursor=" + cursor)
			s.lists(page, "events.#.id", want[:min(2, len(want))]...)
			cursor = page.Str("next_cursor")
		}
	})
}
