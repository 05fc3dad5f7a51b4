// Package digests_test checks that a digest is right, sent once, and honest about what it could not measure.
package digests_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/test/testbed"
)

type J = testbed.J

const (
	board = "https://board.example/tools/x"
	day   = 24 * time.Hour
	nine  = "TZ=UTC Mon-Sun 09:00"
)

// monday is when every test starts.
var monday = time.Date(2019, time.March, 4, 6, 0, 0, 0, time.UTC)

// rig is one server on SQLite, or two replicas on PostgreSQL, and one person.
type rig struct {
	*testbed.Bed
	person
	settings testbed.Settings
	servers  []*testbed.Server
}

// person has an endpoint whose todos get one attempt, an ntfy sink with no
// subscriptions, and the digest "daily", which is due at nine.
type person struct {
	endpoint testbed.Endpoint
	phone    *testbed.Receiver
}

func each(t *testing.T, test func(*testing.T, *rig), settings ...testbed.Settings) {
	t.Helper()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Clock = clockwork.NewFakeClockAt(monday)
		r := &rig{Bed: bed, settings: testbed.With(testbed.Settings{"BASE_URL": board}, settings...)}
		r.start()
		r.newPerson()
		test(t, r)
	})
}

func (r *rig) start() {
	r.servers = r.StartAll(r.settings)
	r.endpoint = r.endpoint.On(r.servers[0])
}

// restart leaves the database without a server for a time.
func (r *rig) restart(downtime time.Duration) {
	for _, s := range r.servers {
		s.Stop()
	}
	r.Clock.Advance(downtime)
	r.start()
	r.jump(0)
}

// newPerson makes another owner the one that the rig's helpers act as.
func (r *rig) newPerson() {
	r.endpoint.Owner = r.servers[0].Owner()
	r.endpoint = r.vend()
	r.phone = r.sink("phone", J{"subscriptions": []J{}})
	r.do("POST /digests", J{"name": "daily", "schedule": nine})
}

func (r *rig) vend(fields ...J) testbed.Endpoint {
	return r.endpoint.Owner.Vend(testbed.With(J{"queues": []string{"inbox", "reviews"}, "max_attempts": 1}, fields...))
}

func (r *rig) sink(name string, fields ...J) *testbed.Receiver {
	r.T.Helper()
	ntfy := testbed.NewReceiver(r.T)
	ntfy.Status(http.StatusOK)
	r.do("POST /connections", J{"name": name, "kind": "ntfy", "account_key": ntfy.URL})
	r.do("POST /sinks", testbed.With(J{"name": name, "connection": name, "options": J{"topic": "alerts"}}, fields...))
	return ntfy
}

func (r *rig) try(route string, body any) testbed.Answer { return r.endpoint.Owner.Do(route, body) }

func (r *rig) do(route string, body any) testbed.Answer {
	r.T.Helper()
	return r.try(route, body).OK()
}

func (r *rig) change(fields J) testbed.Answer {
	r.T.Helper()
	return r.do("PATCH /digests/daily", fields)
}

func (r *rig) digest() testbed.Answer  { return r.do("GET /digests/daily", nil) }
func (r *rig) preview() testbed.Answer { return r.do("POST /digests/daily/preview", nil) }

// settle waits until nothing is on its way. Only then is it safe to move the
// clock, or to say that nothing was sent.
func (r *rig) settle() {
	r.T.Helper()
	testbed.Eventually(r.T, "the digests are built and sent", func() bool {
		return r.Total("digests_in_progress") == 0 && r.Total("notification_senders_busy") == 0
	})
}

// jump moves the clock by each step in turn, and waits for what each starts.
func (r *rig) jump(steps ...time.Duration) {
	r.T.Helper()
	for _, d := range steps {
		r.Advance(d)
		r.settle()
	}
}

func (r *rig) untilDue() time.Duration { return r.Clock.Until(r.digest().Get("next_runs.0").Time()) }

// next jumps to the next scheduled time, and returns the one message that the phone then gets.
func (r *rig) next() string {
	r.T.Helper()
	return r.sends(func() { r.jump(r.untilDue()) })
}

// sends returns the one message that the phone gets during f.
func (r *rig) sends(f func()) string {
	r.T.Helper()
	before := len(r.phone.Calls())
	f()
	calls := r.phone.Calls()[before:]
	if len(calls) != 1 {
		r.T.Fatalf("%d messages, want 1: %v", len(calls), calls)
	}
	return calls[0].Str("message")
}

// skips jumps to the next scheduled time, at which the phone must get nothing.
func (r *rig) skips(outcome string) {
	r.T.Helper()
	before := len(r.phone.Calls())
	r.jump(r.untilDue())
	equal(r.T, "messages", len(r.phone.Calls()), before)
	r.digest().Has(J{"last_run.outcome": outcome, "last_run.at": r.Clock.Now()})
}

func (r *rig) claim(id string, lease time.Duration) J {
	r.T.Helper()
	return J{"lease_token": r.do("POST /todos/"+id+"/claim", J{"lease_ttl_seconds": lease.Seconds()}).Str("lease_token")}
}

func (r *rig) fail(id string) {
	r.T.Helper()
	r.do("POST /todos/"+id+"/fail", r.claim(id, time.Minute))
}

// kill makes a dead letter.
func (r *rig) kill(queue, title string) (id string) {
	r.T.Helper()
	id = r.endpoint.Push(J{"queue": queue, "title": title})
	r.fail(id)
	return id
}

func (r *rig) exec(sql string, args ...any) {
	r.T.Helper()
	if _, err := r.DB.Exec(r.T.Context(), sql, args...); err != nil {
		r.T.Fatal(err)
	}
}

// without makes every query of a table fail during f.
func (r *rig) without(table string, f func()) {
	r.T.Helper()
	mend := r.Break(table)
	f()
	mend()
}

// dueWithout is next with a table out of reach. It stops a second short first, so
// that pruning, which would fail too, is not due.
func (r *rig) dueWithout(table string) (message string) {
	r.T.Helper()
	r.jump(r.untilDue() - time.Second)
	r.without(table, func() { message = r.next() })
	return message
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got\n%v\nwant\n%v", what, got, want)
	}
}

// says checks that the words are in the text, in that order.
func says(t *testing.T, text string, words ...string) {
	t.Helper()
	rest := text
	for _, word := range words {
		var found bool
		if _, rest, found = strings.Cut(rest, word); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", word, text)
		}
	}
}

func omits(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(text, word) {
			t.Errorf("%q is in:\n%s", word, text)
		}
	}
}
