// Package outbox_test checks that a person hears of every event, and never in a flood.
package outbox_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

type J = testbed.J

const (
	board      = "https://board.example"
	originLink = "https://forge.example/acme/app/pull/482"
	// private is in payloads, and in no title.
	private = "words-from-the-payload"
	trusted = "maintainer"

	day = 24 * time.Hour
	// afterCrash is how soon a message that a crash interrupted must go again.
	afterCrash = 30 * time.Second
)

// rig is one server on SQLite, or two replicas on PostgreSQL, and one person.
type rig struct {
	*testbed.Bed
	person
	servers []*testbed.Server
}

// person has an endpoint whose todos get one attempt, and a sink that takes everything.
type person struct {
	endpoint testbed.Endpoint
	phone    *gotify
}

func each(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		r := &rig{Bed: bed}
		r.start()
		r.newPerson()
		test(t, r)
	})
}

func (r *rig) start() {
	r.servers = r.StartAll(testbed.Settings{"BASE_URL": board})
	r.endpoint = r.endpoint.On(r.servers[0])
}

func (r *rig) stop() {
	for _, s := range r.servers {
		s.Stop()
	}
}

// newPerson makes another owner the one that the rig's helpers act as.
func (r *rig) newPerson() {
	r.endpoint.Owner = r.servers[0].Owner()
	r.endpoint = r.vend()
	r.phone = r.sink("phone")
}

func (r *rig) vend(fields ...J) testbed.Endpoint {
	return r.endpoint.Owner.Vend(testbed.With(J{"queues": []string{"inbox", "reviews"}, "max_attempts": 1, "verbs": []string{"work", "notify_owner"}}, fields...))
}

func (r *rig) sink(name string, fields ...J) *gotify {
	r.T.Helper()
	g, url := newGotify(r.Bed)
	r.endpoint.Owner.AddGotify(name, url, appToken, fields...)
	r.settle()
	return g
}

func (r *rig) change(fields J) {
	r.T.Helper()
	r.owner("PATCH /sinks/phone", fields).OK()
	r.settle()
}

func (r *rig) owner(route string, body any) testbed.Answer { return r.endpoint.Owner.Do(route, body) }

// rows lists the outbox, newest first.
func (r *rig) rows(query string) testbed.Answer {
	r.T.Helper()
	list := r.owner("GET /notifications?limit=500&"+query, nil).OK()
	list.Result = list.Get("notifications")
	return list
}

func (r *rig) idle() bool { return r.Total("notification_senders_busy") == 0 }

// settle waits until nothing is on its way. Only then is it safe to move the
// clock, or to say that a call was not made.
func (r *rig) settle() {
	r.T.Helper()
	testbed.Eventually(r.T, "the senders are idle", r.idle)
}

// jump moves the clock by each step in turn, and waits for what each starts.
func (r *rig) jump(steps ...time.Duration) {
	r.T.Helper()
	r.settle()
	for _, d := range steps {
		r.Advance(d)
		r.settle()
	}
}

// claim returns the arguments for ending the attempt.
func (r *rig) claim(id string, terms ...J) J {
	r.T.Helper()
	return J{"lease_token": r.owner("POST /todos/"+id+"/claim", testbed.With(J{}, terms...)).OK().Str("lease_token")}
}

// fail spends one attempt of a todo. It does not wait for a message.
func (r *rig) fail(id string, report ...J) {
	r.T.Helper()
	r.owner("POST /todos/"+id+"/fail", testbed.With(r.claim(id), report...)).OK()
}

// kill makes a dead letter, and waits for what that starts.
func (r *rig) kill(title string) {
	r.T.Helper()
	r.fail(r.endpoint.Push(J{"title": title}))
	r.settle()
}

// say raises an agent's message. It does not wait for it to be sent.
func (r *rig) say(title, severity string) {
	r.T.Helper()
	r.owner("POST /endpoints/"+r.endpoint.Slug+"/notify", J{"title": title, "severity": severity}).OK()
}

// sayEach sends n different messages, one after the other.
func (r *rig) sayEach(n int, severity string) {
	r.T.Helper()
	for i := range n {
		r.say(fmt.Sprint(severity, " news ", i), severity)
	}
	r.settle()
}

func (r *rig) exec(statements ...string) {
	r.T.Helper()
	for _, sql := range statements {
		if _, err := r.DB.Exec(r.T.Context(), sql); err != nil {
			r.T.Fatal(err)
		}
	}
}

// crash leaves the database as servers would that died during last: without
// the table, they can neither begin a send nor record the end of one.
func (r *rig) crash(last func()) {
	r.T.Helper()
	mend := r.Break("notifications")
	last()
	r.stop()
	mend()
	r.start()
}

// forge is a GitHub webhook that trusts one login.
type forge struct {
	rig              *rig
	id, path, secret string
}

func (r *rig) forge() forge {
	r.T.Helper()
	w := r.owner("POST /endpoints/"+r.endpoint.Slug+"/webhooks",
		J{"source_type": "github", "target_queue": "inbox", "trusted_actors": J{"logins": []string{trusted}}}).OK()
	return forge{r, w.Str("id"), w.Str("ingest_url")[len(board):], w.Str("signing_secret")}
}

// delivery returns a function that sends one and the same pull request, to any replica.
func (f forge) delivery(login string, number int) func(replica int) testbed.Answer {
	user := J{"login": login}
	body := testbed.Bytes(J{
		"action": "opened", "number": number, "sender": user, "repository": J{"full_name": "acme/app"},
		"pull_request": J{"number": number, "title": "Mend the parser", "body": private, "html_url": originLink, "user": user},
	}, true)
	headers := testbed.GitHub(f.secret, "pull_request", body)
	return func(replica int) testbed.Answer {
		url := f.rig.endpoint.Owner.On(f.rig.Replica(replica)).URL + f.path
		return testbed.Send(f.rig.T, http.MethodPost, url, body, headers...)
	}
}

func (f forge) todo(number int) (id string) {
	return f.delivery(trusted, number)(0).OK().Str("todos.0.id")
}

func (f forge) quarantine(number int) {
	f.delivery("stranger", number)(number).Has(J{"quarantined": true})
}

// together calls f with 0 to n-1, several at a time. f may not end the test.
func together(n int, f func(i int)) {
	const width = 8
	var all sync.WaitGroup
	for first := range width {
		all.Go(func() {
			for i := first; i < n; i += width {
				f(i)
			}
		})
	}
	all.Wait()
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
