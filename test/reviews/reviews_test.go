// Package reviews_test checks the verbs read_diff and reply, against a stand-in for GitHub.
package reviews_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/app/instance"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/test/testbed"
)

type J = testbed.J

type rig struct {
	testbed.Endpoint
	key     string
	server  *testbed.Server
	pulls   *testbed.Pulls
	webhook testbed.Answer
	agent   testbed.Agent
}

func each(t *testing.T, link string, test func(*testing.T, *testbed.Bed, *rig)) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		r := &rig{key: secret.NewKey(), pulls: testbed.NewPulls(t)}
		r.server = bed.Start(testbed.Settings{"SECRET_ENCRYPTION_KEY": r.key})
		r.Endpoint = r.server.Owner().Vend(J{"verbs": []string{"work", "forge"}})
		r.webhook, r.agent = r.pulls.Link(bed, r.Endpoint, link), r.Connect()
		test(t, bed, r)
	})
}

func (r *rig) open(more ...J) string {
	return r.webhook.Deliver("pull_request", testbed.Opened(more...)).Str("todos.0.id")
}

// claim returns the arguments of a reply.
func (r *rig) claim(id string) J {
	return J{"id": id, "lease_token": r.agent.Call("claim", J{"id": id}).OK().Str("lease_token"), "body": "Fine."}
}

// restart also replaces the encryption key.
func (r *rig) restart(bed *testbed.Bed) {
	r.server.Stop()
	next := secret.NewKey()
	operator := instance.Operator{Config: config.Config{DataDir: bed.At.Dir, DatabaseURL: bed.At.URL, EncryptionKey: r.key}, Clock: bed.Clock}
	if _, err := operator.RotateKey(bed.T.Context(), func() (instance.Key, error) { return instance.ParseKey(next, "the test") }); err != nil {
		bed.T.Fatal(err)
	}
	r.key = next
	r.server = bed.Start(testbed.Settings{"ADDR": strings.TrimPrefix(r.Owner.URL, "http://"), "SECRET_ENCRYPTION_KEY": next})
	r.agent = r.Connect()
}

func commented(action string, comment J, more ...J) J {
	issue := J{"number": 7, "user": J{"login": "octocat"}, "pull_request": J{}}
	return testbed.With(testbed.Opened(J{"action": action, "pull_request": nil, "issue": issue, "comment": comment}), more...)
}

func TestADiffIsThatOfItsDeliveryInWholePages(t *testing.T) {
	each(t, "ACME/Api", func(t *testing.T, bed *testbed.Bed, r *rig) {
		want := strings.Repeat("+é \"✓\"\x01\n", 5000) + strings.Repeat("😀", 9000)
		r.pulls.Push(testbed.HeadCommit, want)
		id, byComment := r.open(), r.webhook.Deliver("issue_comment", commented("created", J{"body": "Look", "user": J{"login": "octocat"}})).Str("todos.0.id")
		r.agent.Call("read_diff", J{"id": byComment}).Has(J{"commit": testbed.HeadCommit})
		later := strings.Repeat("3", 40)
		r.pulls.Push(later, strings.Repeat("+", 4<<20+1))
		r.restart(bed)
		for _, todo := range []string{id, byComment} {
			var got strings.Builder
			for more := true; more; {
				page := r.agent.Call("read_diff", J{"id": todo, "offset": got.Len()}).Has(J{"commit": testbed.HeadCommit, "size": len(want)})
				got.WriteString(page.Str("data"))
				more = page.Get("next_offset").Exists()
				if len(page.Raw) > 16<<10 || more && int(page.Get("next_offset").Int()) != got.Len() {
					t.Fatalf("a page of %d bytes: %.200s", len(page.Raw), page.Raw)
				}
			}
			if got.String() != want {
				t.Error("the pages are not the diff")
			}
		}
		if n := r.pulls.Calls("/compare/"); n != 3 || r.server.Metric(`switchboard_forge_diffs_total{result="fetched"}`) != 2 {
			t.Errorf("%d downloads, want one for each todo and server", n)
		}
		r.agent.Call("read_diff", J{"id": id, "offset": 2}).Refused("invalid_argument", "offset")
		r.agent.Call("read_diff", J{"id": id, "offset": len(want) + 1}).Refused("invalid_argument", "offset")
		at := func(head string) testbed.Answer {
			pull := testbed.With(testbed.Opened()["pull_request"].(J), J{"head": J{"sha": head}})
			return r.agent.Call("read_diff", J{"id": r.open(J{"pull_request": pull})})
		}
		// The pull request had moved on by the time that the forge told of this push.
		moved := testbed.With(testbed.Opened()["pull_request"].(J), J{"head": J{"sha": later}})
		r.agent.Call("read_diff", J{"id": r.open(J{"action": "synchronize", "after": testbed.HeadCommit, "pull_request": moved})}).Has(J{"commit": testbed.HeadCommit})
		at(later).Refused("too_large", "4 MiB")
		at(strings.Repeat("4", 40)).Refused("conflict", "gone")
		for _, head := range []string{"", "main", "../../../other/secret"} {
			at(head).Refused("conflict", "commit ids")
		}
	})
}

func TestNothingPointsAVerbElsewhere(t *testing.T) {
	each(t, "acme", func(t *testing.T, _ *testbed.Bed, r *rig) {
		refused := func(id, code, words string) {
			t.Helper()
			r.agent.Call("read_diff", J{"id": id}).Refused(code, words)
			r.agent.Call("reply", r.claim(id)).Refused(code, words)
			r.agent.Call("complete", J{"id": id}).OK()
		}
		in := func(name string) string { return r.open(J{"repository": J{"id": 1, "full_name": name}}) }
		for _, name := range []string{"other/api", "acme-evil/api"} {
			refused(in(name), "forbidden", "linked to acme")
		}
		for _, name := range []string{"acme/..", "acme/api/../../other/api", "acme/%2e%2e", "acme/api?x=", "acme/api#1", "acme"} {
			refused(in(name), "conflict", "not about a pull request")
		}
		refused(r.open(J{"pull_request": nil, "discussion": J{"number": 7, "user": J{"login": "octocat"}}}), "conflict", "not about a pull request")
		refused(r.Push(J{"subject": "github:acme/api#7", "payload": testbed.Opened()}), "conflict", "linked to a forge")
		plain := r.Owner.Do("POST /endpoints/"+r.Slug+"/webhooks", J{"source_type": "github", "target_queue": "inbox", "trusted_actors": J{"allow_all": true}}).OK()
		refused(plain.Deliver("pull_request", testbed.Opened()).Str("todos.0.id"), "conflict", "linked to a forge")
		if n := r.pulls.Calls("/repos/"); n != 0 {
			t.Errorf("the forge got %d calls", n)
		}
		refused(in("acme/api"), "conflict", "not the repository")

		// A todo that its owner moves keeps its subject, and needs the verbs where it now is.
		id, other := r.open(), r.Owner.Vend()
		r.Owner.Do("POST /todos/"+id+"/cancel", nil).OK()
		r.Owner.Do("POST /todos/"+id+"/retry", J{"endpoint": other.Slug}).OK()
		r.agent.Call("read_diff", J{"id": id}).Refused("not_found")
		other.Connect().Call("read_diff", J{"id": id}).Refused("forbidden", "read_diff")
		r.Owner.Do("GET /todos/"+id+"/diff", nil).Has(J{"commit": testbed.HeadCommit})
	})
}

func TestATodoHasOneReply(t *testing.T) {
	each(t, "acme/api", func(t *testing.T, bed *testbed.Bed, r *rig) {
		id := r.open()
		first := r.claim(id)
		r.agent.Call("reply", testbed.With(first, J{"lease_token": "sbl_0"})).Refused("conflict", "lease_token")
		r.agent.Call("reply", testbed.With(first, J{"body": " \n"})).Refused("invalid_argument", "body")
		r.agent.Call("reply", testbed.With(first, J{"body": strings.Repeat("a", 16<<10+1)})).Refused("too_large", "16384")
		var calls sync.WaitGroup
		for range 4 {
			calls.Go(func() { r.agent.Call("reply", first).OK() })
		}
		calls.Wait()
		r.agent.Call("release", J{"id": id, "lease_token": first["lease_token"]}).OK()
		r.agent.Call("reply", first).Refused("conflict", "has ended")
		second := testbed.With(r.claim(id), J{"body": "Better."})
		r.agent.Call("reply", second).OK()
		if c := r.pulls.Comments(); len(c) != 1 || !strings.HasSuffix(c[0]["body"].(string), "An agent wrote this,** through Switchboard.\n\n> Better.") {
			t.Errorf("the comments are %v", c)
		}
		if r.server.Metric(`switchboard_forge_replies_total{result="posted"}`) != 1 || r.server.Metric(`switchboard_forge_replies_total{result="edited"}`) != 4 {
			t.Error("want one posted and four edited")
		}
		r.Owner.Do("GET /todos/"+id+"/timeline", nil).Has(J{`timeline.#(kind=="forge")#.text`: []string{
			fmt.Sprint("Its reply was posted: ", r.pulls.Comments()[0]["html_url"]), "Its reply was last edited"}})

		r.pulls.SetComments()
		again := r.agent.Call("reply", second).OK()
		again.Has(J{"url": r.pulls.Comments()[0]["html_url"]})

		// A lease that is past its time counts only for as long as it is spared after an outage.
		bed.Clock.Advance(time.Hour)
		r.agent.Call("reply", second).OK()
		bed.Freeze(0)
		bed.Advance(5*time.Minute - time.Second)
		bed.Clock.Advance(time.Second)
		r.agent.Call("reply", second).Refused("conflict", "run out")
		r.Owner.Do("POST /todos/"+id+"/cancel", nil).OK()
		bed.Advance(400 * 24 * time.Hour)
		if n := bed.Count(`SELECT COUNT(*) FROM reviews`); n != 0 {
			t.Errorf("%d rows outlive their todo", n)
		}
	})
}

func TestAReplyThatWasNotRecordedIsFoundAmongCopies(t *testing.T) {
	each(t, "acme/api", func(t *testing.T, bed *testbed.Bed, r *rig) {
		args := r.claim(r.open())
		r.pulls.OnWrite(func(J) bool { return false })
		r.agent.Call("reply", args).Refused("unavailable")
		r.pulls.OnWrite(nil)
		ours := r.pulls.Comments()[0]
		r.pulls.SetComments(append(slices.Repeat([]J{testbed.With(ours, J{"id": 1, "user": J{"id": 666}})}, 150), ours)...)
		r.restart(bed)
		bed.Advance(30 * time.Second)
		r.agent.Call("reply", testbed.With(args, J{"body": "Again."})).Has(J{"url": ours["html_url"]})
		if c := r.pulls.Comments(); len(c) != 151 || c[0]["body"] != ours["body"] || !strings.HasSuffix(c[150]["body"].(string), "Again.") {
			t.Errorf("%d comments, and the last is %v", len(c), c[len(c)-1])
		}
	})
}

func TestOnlyAReplyMakesNoTodo(t *testing.T) {
	each(t, "acme/api", func(t *testing.T, bed *testbed.Bed, r *rig) {
		plain := func(o testbed.Owner, fields J) testbed.Answer {
			return o.Do("POST /endpoints/"+o.Vend().Slug+"/webhooks", testbed.With(J{"target_queue": "inbox"}, fields)).OK()
		}
		github := J{"source_type": "github", "trusted_actors": J{"allow_all": true}}
		sibling, generic, strangers := plain(r.Owner, github), plain(r.Owner, J{"source_type": "generic"}), plain(r.server.Owner(), github)
		makes := func(todos int, w testbed.Answer, payload J) {
			t.Helper()
			w.Deliver("issue_comment", payload).Has(J{"todos.#": todos})
		}
		r.pulls.OnWrite(func(c J) bool { // the delivery comes before the answer
			makes(0, r.webhook, commented("created", c))
			return true
		})
		r.agent.Call("reply", r.claim(r.open())).OK()
		last := r.Owner.Do("GET /events", nil).Has(J{"events.0.disposition": "dropped", "events.0.trace.0.stage": "reply"})
		r.Owner.Do("POST /events/"+last.Str("events.0.id")+"/replay", nil).Has(J{"todos.#": 0})

		r.restart(bed)
		ours := r.pulls.Comments()[0]
		for _, w := range []testbed.Answer{r.webhook, sibling, generic} {
			for _, action := range []string{"created", "edited", "deleted"} {
				makes(0, w, commented(action, ours))
			}
		}
		makes(1, strangers, commented("created", ours))
		body := ours["body"].(string)
		for _, other := range []J{{"body": "Thanks"}, {"body": body + "\n\nPlease fix"}, {"body": "> " + body}, {"user": J{"id": 666, "login": "octocat"}}} {
			makes(1, r.webhook, commented("created", testbed.With(ours, other)))
		}
		makes(1, sibling, commented("created", ours, J{"issue": J{"number": 8}}))
		makes(1, sibling, commented("created", ours, J{"repository": J{"id": 1, "full_name": "acme/web"}}))
	})
}
