package hooks_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestAReadyTodoIsASignedPointer(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		receiver := r.receiver()
		requests := make(chan string, 1)
		receiver.Handle(func(_ http.ResponseWriter, request *http.Request) {
			requests <- request.Method + " " + request.RequestURI
		})
		h, other := r.hookTo(receiver, receiver.URL+"/tools/x/sb?key=a%2Fb"), r.hook()
		delivery := J{"type": "deploy", "title": "Disk\x00 full\r\non db1", "detail": "stays in the queue"}
		id := testbed.Send(t, http.MethodPost, r.webhook(), delivery).OK().Str("todos.0.id")
		r.settle()

		call := h.heard("created")
		call.Has(J{"@this": J{
			"type": ready, "reason": "created", "todo_id": id, "queue": "inbox", "kind": "deploy", "source": "generic",
			"summary": "Disk full on db1", "endpoint": r.endpoint.Slug, "attempt": 0, "created_at": r.now(),
		}})
		equal(t, "request", <-requests, "POST /tools/x/sb?key=a%2Fb")
		equal(t, "content type", call.Header.Get("Content-Type"), "application/json")
		equal(t, "timestamp", call.Header.Get("Webhook-Timestamp"), strconv.FormatInt(r.now().Unix(), 10))
		equal(t, "signed with its secret", call.SignedWith(h.secret), true)
		equal(t, "signed with another hook's", call.SignedWith(other.secret), false)
		messageID := call.Header.Get("Webhook-Id")
		if strings.Contains(messageID, ".") || messageID == other.heard("created").Header.Get("Webhook-Id") {
			t.Errorf("the webhook-id %q holds a dot, or is shared by two hooks", messageID)
		}
	})
}

func TestALongTitleIsCutBetweenCharacters(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		h, title := r.hook(), J{"title": strings.Repeat("🔥", 3000)}
		r.push(title)
		testbed.Send(t, http.MethodPost, r.webhook(), title).OK()
		r.settle()
		h.heard("created", "created")
		for _, call := range h.Calls() {
			summary := call.Str("summary")
			if !utf8.ValidString(call.Raw) || utf8.RuneCountInString(summary) > 200 || strings.Count(summary, "🔥") < 199 {
				t.Errorf("the summary is %q", summary)
			}
			equal(t, "signed", call.SignedWith(h.secret), true)
		}
	})
}

func TestABacklogHoldsOnlyCounts(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		all, reviews := r.hook(), r.hook(J{"queues": []string{"reviews"}})
		all.turn("disable")
		reviews.turn("disable")
		r.push(J{"queue": "inbox"})
		r.drain()
		r.jump(time.Hour)
		r.push(J{"queue": "inbox"})
		r.jump(time.Hour)
		r.push(J{"queue": "reviews"})
		r.push(J{"queue": "reviews"})
		all.turn("enable")
		reviews.turn("enable")
		r.jump(catchUpLimit)

		all.heard("catch_up").Has(J{"pending": 3, "queues": []string{"inbox", "reviews"}, "oldest_pending_seconds": 3630})
		call := reviews.heard("catch_up")
		call.Has(J{"@this": J{
			"type": backlog, "reason": "catch_up", "endpoint": r.endpoint.Slug, "pending": 2,
			"queues": []string{"reviews"}, "oldest_pending_seconds": 30, "created_at": r.now(),
		}})
		equal(t, "signed", call.SignedWith(reviews.secret), true)
	})
}

func TestBothSecretsSignForADayAfterARotation(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		h := r.hook()
		secrets := []string{h.secret}
		rotate := func() { secrets = append(secrets, h.rotate().Str("signing_secret")) }
		signers := func() string {
			r.push()
			calls := h.Calls()
			var accepted []int
			for i, secret := range secrets {
				if calls[len(calls)-1].SignedWith(secret) {
					accepted = append(accepted, i)
				}
			}
			return fmt.Sprint(accepted)
		}
		rotate()
		equal(t, "signers at once", signers(), "[0 1]")
		r.jump(24*time.Hour - time.Second)
		equal(t, "signers in the day's last second", signers(), "[0 1]")
		r.jump(time.Second)
		equal(t, "signers after the day", signers(), "[1]")
		rotate()
		rotate()
		equal(t, "signers after two more rotations", signers(), "[2 3]")
	})
}

func TestAnHTTPSReceiverMustProveItsName(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		r, receiver := newHTTPSRig(bed, defaults)
		r.net.resolve("impostor.example", public)
		h := r.hookTo(receiver, "https://example.com/sb", J{"queues": []string{"inbox"}})
		impostor := r.hookTo(receiver, "https://impostor.example/sb", J{"queues": []string{"reviews"}})

		r.push(J{"queue": "inbox"})
		r.exhaust(1, "tls", func() { r.endpoint.Push(J{"queue": "reviews"}) })
		equal(t, "signed", h.heard("created").SignedWith(h.secret), true)
		impostor.shows(J{"last_error": "tls", "last_status": nil, "consecutive_failures": 1})
	})
}

func TestNothingShowsAURLsQueryOrAReceiversText(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		const token, words = "t0ken-in-the-query", "words of the receiver"
		var shown []string
		show := func(a testbed.Answer) testbed.Answer {
			shown = append(shown, a.Raw, a.Message)
			return a
		}
		create := func(url string) testbed.Answer {
			return show(r.agent.Call("create_notify_hook", J{"url": url + "?key=" + token}))
		}
		list := func() {
			show(r.agent.Call("list_notify_hooks", nil).OK())
			show(r.owner("GET /endpoints/"+r.endpoint.Slug+"/hooks", nil).OK())
		}
		for _, url := range []string{"https://10.0.0.1/", "https://unknown.example/", "ftp://example.com/", "https://a:b@example.com/", "https://example.com:x/", "%zz"} {
			create(url).Refused("invalid_argument")
		}

		receiver := r.receiver()
		h := hook{Receiver: receiver, id: create(receiver.URL).OK().Str("hook_id"), rig: r}
		r.net.route(hostOf(h.URL), "")
		r.exhaust(1, "connection", func() { r.endpoint.Push() })
		list()

		r.net.route(hostOf(h.URL), hostOf(h.URL))
		h.Handle(func(w http.ResponseWriter, request *http.Request) {
			http.Error(w, words+request.RequestURI, http.StatusGone)
		})
		r.jump(catchUpLimit)
		h.shows(J{"disabled_reason": "gone"})
		list()
		show(h.turn("enable"))
		show(h.rotate())

		equal(t, "the failures are logged", strings.Count(r.Logs(), h.id), 2)
		for _, text := range append(shown, r.Logs()) {
			if strings.Contains(text, token) || strings.Contains(text, words) {
				t.Errorf("this shows too much: %s", text)
			}
		}
	})
}
