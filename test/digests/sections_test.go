package digests_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/test/testbed"
)

// history is what seed made, as far as a digest names it.
type history struct {
	patient                string
	dead                   []string
	webhook, hook, pauser  string
	away, offShift, hooked string
}

// seed gives the person something for every section, within one minute.
func (r *rig) seed() (h history) {
	e := r.endpoint
	for i := range 7 {
		h.dead = append(h.dead, r.kill("inbox", fmt.Sprint("Death ", i)))
		r.Clock.Advance(time.Second)
	}
	r.do("POST /todos/"+h.dead[6]+"/retry", nil)
	done := e.Push(J{"queue": "reviews"})
	r.do("POST /todos/"+done+"/complete", r.claim(done, time.Minute))

	// A queue is summed up over its endpoints.
	patient := r.vend(J{"max_attempts": 5})
	h.patient = patient.Slug
	for _, lease := range []time.Duration{time.Minute, time.Minute, day} {
		r.claim(patient.Push(J{"queue": "reviews"}), lease)
	}
	e.Push(J{"queue": "reviews"})

	webhook := r.do("POST /endpoints/"+e.Slug+"/webhooks", J{"source_type": "github", "target_queue": "inbox", "trusted_actors": J{"logins": []string{"maintainer"}}})
	h.webhook = webhook.Str("id")
	for i := range 4 {
		body := testbed.Bytes(J{"action": "opened", "sender": J{"login": "stranger"}, "issue": J{"number": i, "title": "From a stranger"}}, true)
		testbed.Send(r.T, http.MethodPost, e.Owner.URL+strings.TrimPrefix(webhook.Str("ingest_url"), board), body,
			testbed.GitHub(webhook.Str("signing_secret"), "issues", body)...).Has(J{"quarantined": true})
	}
	for range 2 {
		r.exec(`INSERT INTO rings (id, endpoint_id, todo_id, reason, state, rung_at) VALUES ($1, $2, '', 'attach', 'rung', $3)`,
			id.New("rg", r.Clock.Now()), e.ID, r.Clock.Now().Add(time.Second))
	}

	idle := func(fields ...J) string {
		r.Clock.Advance(time.Second) // endpoints are listed by age
		return r.vend(testbed.With(J{"queues": []string{"idle"}}, fields...)).Slug
	}
	h.away, h.pauser, h.offShift = idle(), idle(), idle(J{"shift": "TZ=UTC Sat 10:00-11:00"})
	r.do("POST /endpoints/"+h.away+"/clock_out", nil)
	r.do("PATCH /endpoints/"+h.pauser, J{"paused": true})

	hooked, gone := r.vend(J{"queues": []string{"hooked"}}), testbed.NewReceiver(r.T)
	gone.Status(http.StatusGone)
	h.hooked, h.hook = hooked.Slug, r.do("POST /endpoints/"+hooked.Slug+"/hooks", J{"url": gone.URL}).Str("id")
	bait := hooked.Push()
	testbed.Eventually(r.T, "the hook is disabled", func() bool {
		return !r.do("GET /endpoints/"+hooked.Slug+"/hooks", nil).Get("hooks.0.enabled").Bool()
	})
	r.do("POST /todos/"+bait+"/cancel", nil)

	r.sink("broken", J{"subscriptions": []J{{"event_types": []string{"owner.notify"}}}}).Status(http.StatusForbidden)
	for i := range 3 {
		r.do("POST /endpoints/"+e.Slug+"/notify", J{"title": fmt.Sprint("News ", i)})
	}
	r.change(J{"sinks": []string{"phone"}})
	r.settle()
	return h
}

func TestASeededHistoryGivesExactlyItsDigest(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		h, first := r.seed(), r.person
		r.newPerson() // with queues of the same names, and as much in them
		r.seed()
		r.person = first
		r.jump(5 * time.Second) // the broken sink is called failing
		r.jump(monday.Add(2 * time.Hour).Sub(r.Clock.Now()))
		r.claim(r.endpoint.Push(J{"queue": "reviews"}), day) // held for exactly the threshold

		var titles strings.Builder
		for i := 6; i > 1; i-- {
			fmt.Fprintf(&titles, "• “Death %d” %s/todos/%s\n", i, board, h.dead[i])
		}
		slug := r.endpoint.Slug
		standing := fmt.Sprintf("Disabled hook: %s of %s, because its receiver answered 410 Gone\n", h.hook, h.hooked)
		rest := "hooked: quiet\nidle: quiet\n" +
			"Out: " + h.away + " (clocked out by its owner)\nPaused: " + h.pauser + "\nOut: " + h.offShift + " (off shift)\n"
		want := "Switchboard digest · Mon 09:00 · 6 need attention\n" +
			"inbox: 7 dead letters (1 retried since) · 1 pending · oldest pending 2h 59m · 0 claimed\n" +
			"reviews: 3 stalled leases (2 lapsed, 1 claimed over 1h) · 3 pending · oldest pending 2h 59m · 2 claimed\n" +
			"Quarantine: 4 on the github webhook " + h.webhook + " of " + slug + " (4 new)\n" +
			"Unheard doorbells: 2 on " + slug + "\n" + standing +
			"Undelivered notifications: 3 undeliverable on the sink broken, which is failing: ntfy does not let this connection write to the topic; grant it, or rotate in a token that may\n" +
			"Latest dead letters in inbox:\n" + strings.Replace(titles.String(), "\n", " (retried since)\n", 1) + rest +
			"Cost of " + slug + ": unknown for 9 runs\nCost of " + h.patient + ": unknown for 3 runs\n" +
			"Since Mon 25 Feb 06:00 UTC.\nBoard: " + board + "/"
		says(t, r.preview().Str("text"), "7 dead letters") // and uses none up
		// The broken sink's slow retry is due at the same moment, and may be under way.
		next := func() string { return strings.Replace(r.next(), "3 still being tried", "3 undeliverable", 1) }
		equal(t, "the digest", next(), want)

		// What happened is told once, and what still stands every time.
		r.jump(r.untilDue() - time.Hour) // both long leases lapse
		equal(t, "the next digest", next(), "Switchboard digest · Tue 09:00 · 5 need attention\n"+
			"reviews: 1 dead letter · 2 stalled leases (2 lapsed) · 4 pending · oldest pending 1d 2h · 0 claimed\n"+
			"inbox: 1 pending · oldest pending 1d 2h · 0 claimed\n"+
			"Quarantine: 4 on the github webhook "+h.webhook+" of "+slug+" (0 new)\n"+standing+
			"Undelivered notifications: 3 undeliverable on the sink broken, which is failing: ntfy does not let this connection write to the topic; grant it, or rotate in a token that may\n"+
			"Latest dead letters in reviews:\n• “work” "+board+"/todos/"+r.do("GET /todos?queue=reviews&limit=1", nil).Str("todos.0.id")+"\n"+
			rest+"Since Mon 4 Mar 09:00 UTC.\nBoard: "+board+"/")
		omits(t, r.Logs(), "level=ERROR")
	})
}

func TestNotificationsThatAreUnconfirmedOrStillTriedAreTold(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		apprise := testbed.NewReceiver(t)
		apprise.Status(http.StatusFailedDependency)
		r.do("POST /connections", J{"name": "partial", "kind": "apprise", "account_key": apprise.URL})
		r.do("POST /sinks", J{"name": "partial", "connection": "partial", "options": J{"config_key": "ops"}})
		r.sink("down").Status(http.StatusServiceUnavailable)
		r.change(J{"sinks": []string{"phone"}})
		r.do("POST /endpoints/"+r.endpoint.Slug+"/notify", J{"title": "News"})
		r.settle()
		r.jump(time.Minute, time.Minute)
		says(t, r.next(), "2 need attention", ": 1 still being tried on the sink down\n", ": 1 not confirmed on the sink partial\n")
		says(t, r.next(), "1 needs attention", ": 1 still being tried on the sink down\n")
	})
}

func TestADigestOfSomeQueuesLeavesOutTheOthers(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		h := r.seed()
		r.change(J{"queues": []string{"Idle", "hooked", "inbxo"}})
		text := r.next()
		says(t, text, "inbxo: no endpoint has this queue", h.hook, "idle: quiet", h.away)
		omits(t, text, "inbox", "reviews", "Death", "Quarantine", "doorbells")
	})
}

func TestAQuietDigestIsSentOnlyIfAskedFor(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.change(J{"age_threshold": "3h"})
		todo := r.endpoint.Push()
		r.skips("quiet")
		says(t, r.next(), "1 needs attention", "inbox: 1 pending · oldest pending 1d 3h")

		r.do("POST /todos/"+todo+"/complete", r.claim(todo, time.Minute))
		r.preview().Has(J{"quiet": true})
		r.change(J{"skip_when_quiet": false})
		says(t, r.next(), "all quiet\ninbox: quiet\nreviews: quiet\n")
		r.phone.Nth(2).Has(J{"title": "Digest · daily", "priority": 2, "click": board + "/"})
	})
}

func TestASectionWhoseQueryFailsSaysSo(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		for table, section := range map[string]string{
			"todos": "Open work", "attempts": "Stalled leases", "deaths": "Dead letters", "events": "Quarantine", "rings": "Unheard doorbells",
			"costs":     "Cost",
			"endpoints": "Endpoints", "notify_hooks": "Disabled hooks", "notifications": "Undelivered notifications",
		} {
			r.without(table, func() {
				preview := r.preview().Has(J{"quiet": false})
				says(t, preview.Str("text"), "\n"+section+": unavailable (its query failed")
				says(t, preview.Str("markdown"), "## Needs attention", "**"+section+"**: unavailable")
				omits(t, preview.Raw, "all quiet", "0 pending", "0 dead", "no such", "does not exist")
			})
		}
		r.preview().Has(J{"quiet": true})
	})
}

func TestAFailedSectionIsSentAndCoversItsGapNextTime(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.skips("quiet")
		r.kill("inbox", "In the gap")
		text := r.dueWithout("deaths")
		says(t, text, "Tue 09:00 · 1 unavailable\nDead letters: unavailable (", "inbox: dead letters unavailable")
		omits(t, text, "quiet")
		says(t, r.next(), "inbox: 1 dead letter ", "In the gap", "Since Mon 4 Mar 09:00")

		r.claim(r.vend(J{"max_attempts": 2}).Push(), time.Minute)
		omits(t, r.dueWithout("attempts"), "lapsed")
		says(t, r.next(), "1 stalled lease (1 lapsed)", "Since Wed 6 Mar 09:00")
		omits(t, r.next(), "lapsed", "unavailable")
	})
}

func TestASectionWhoseQueryHangsTimesOut(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.kill("inbox", "In the gap")
		r.jump(r.untilDue() - time.Second)
		// SQLite's readers wait for no lock, so the table becomes a view without end.
		mend := r.StandIn("deaths", `SELECT * FROM real_deaths WHERE
			(WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT COUNT(*) FROM n) > 0`)
		// The section before it fails at once, which shows whose timer is the next.
		r.without("attempts", func() {
			says(t, r.sends(func() {
				r.Advance(time.Second)
				testbed.Eventually(t, "the section's turn", func() bool { return r.Sum(`digest_sections_unavailable_total{section="stalled_leases"}`) > 0 })
				if err := r.Clock.BlockUntilContext(t.Context(), 1); err != nil {
					t.Fatal(err)
				}
				r.Clock.Advance(10 * time.Second)
				r.settle()
			}), "3 unavailable", "Dead letters: unavailable (its query timed out after 10s)")
		})
		mend()
		says(t, r.next(), "inbox: 1 dead letter ", "In the gap")
	})
}
