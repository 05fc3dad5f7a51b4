package events

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestWhatSubscribingRefuses(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		cb, plain := listen(bed), testbed.NewReceiver(t)
		// This server lets other hooks use http, which the extension never allows.
		e := bed.Start().Owner().Vend()
		c := connect(e, cb)
		s := c.prepare(ready)
		to := func(fields J) J { return J{"delivery": testbed.With(s.params()["delivery"].(J), fields)} }

		for _, secret := range []any{nil, "", "whsec_", newSecret(23), newSecret(65), newSecret(32)[len("whsec_"):], "whsec_" + strings.Repeat("!", 44), 7} {
			s.try(to(J{"secret": secret})).refused(fmt.Sprint("the secret ", secret), invalidParams)
		}
		for _, url := range []any{nil, "", "/hooks/client", cb.url + "/%zz", plain.URL, strings.Replace(cb.url, "https", "ftp", 1)} {
			s.try(to(J{"url": url})).refused(fmt.Sprint("the URL ", url), invalidParams)
		}
		for _, arguments := range []any{"all", J{"queues": 7}} {
			if c.types[ready].input.Validate(arguments) == nil {
				t.Errorf("inputSchema allows %v", arguments)
			}
			s.try(J{"arguments": arguments}).refused(fmt.Sprint("the arguments ", arguments), invalidParams)
		}
		s.try(J{"arguments": J{"queues": []string{"another"}}}).refused("a queue that is not granted", forbidden)
		s.try(J{"delivery": nil}).refused("no delivery", invalidParams)
		s.try(J{"name": "todo.unknown"}).refused("an unknown event", notFound)
		s.try(to(J{"mode": "push"})).refused("another mode", unsupported)
		for _, method := range []string{"events/poll", "events/stream"} {
			c.call(method, J{"name": ready, "arguments": J{}, "cursor": nil}).refused(method, unsupported)
		}

		for method, params := range map[string]J{"events/subscribe": s.params(), "events/unsubscribe": s.key()} {
			for _, name := range []string{"", backlog} {
				r := c.callAs(name, method, params)
				if r.refused(method+" with Mcp-Name "+name, headerMismatch); r.status != http.StatusBadRequest {
					t.Errorf("%s with Mcp-Name %q: status %d", method, name, r.status)
				}
			}
			// The transport refuses a caller with no token before any method runs.
			if r := (&client{t: t, url: c.url}).call(method, params); r.status != http.StatusUnauthorized {
				t.Errorf("%s with no token: %d %s", method, r.status, r.Raw)
			}
		}

		worker := e.Owner.Vend(J{"verbs": []string{"work"}})
		other := connect(worker, cb)
		if len(other.types) != 0 {
			t.Error("events are offered without the hooks verbs")
		}
		other.prepare(ready).try().refused("subscribing with no verbs", forbidden)

		if n := hooks(e) + hooks(worker) + len(cb.challenges()) + len(plain.Calls()); n != 0 {
			t.Errorf("the refusals left %d hooks and calls", n)
		}

		// The edges of what is allowed: both sizes of secret, and no cursor or a foreign one.
		for _, size := range []int{24, 64} {
			cb.locked(func() { s.secret = newSecret(size) })
			s.refresh(J{"cursor": "from-elsewhere", "maxAgeMs": 300_000})
			s.woken(e.Push())
		}
		params := s.params()
		delete(params, "cursor")
		c.call("events/subscribe", params).result()
	})
}

func TestNothingIsDeliveredUntilTheCallbackAgrees(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		cb := listen(bed)
		e := bed.Start(httpsOnly).Owner().Vend()
		c := connect(e, cb)

		const private = "what-the-callback-said"
		for i, bad := range []struct {
			status  int
			body    string
			reasons []string
		}{
			{200, "", []string{"challenge_failed"}},
			{200, `{"challenge":"` + private + `"}`, []string{"challenge_failed"}},
			{403, `{"challenge":"NONCE","why":"` + private + `"}`, []string{"challenge_failed", "http_4xx"}},
			{500, private, []string{"challenge_failed", "http_5xx"}},
			{307, private, failures},
		} {
			cb.answerWith(func(w http.ResponseWriter, d delivery) bool {
				w.Header().Set("Location", "/moved/"+private)
				w.WriteHeader(bad.status)
				_, _ = io.WriteString(w, strings.ReplaceAll(bad.body, "NONCE", d.Get("challenge").Str))
				return true
			})
			r := c.prepare(ready).try()
			if reason := r.refused(fmt.Sprint(bad), callbackEndpointError).Get("reason").Str; !slices.Contains(bad.reasons, reason) || strings.Contains(r.Raw, private) {
				t.Errorf("%v: %s", bad, r.Raw)
			}
			if n := len(cb.challenges()); n != i+1 {
				t.Errorf("%d challenges for %d calls", n, i+1)
			}
			bed.Advance(time.Minute) // a server should limit its checks of one host
		}

		// A callback that hangs up, and one that says nothing until the server gives up.
		cb.answerWith(func(http.ResponseWriter, delivery) bool { panic(http.ErrAbortHandler) })
		if r := c.prepare(ready).try(); r.refused("a hang-up", callbackEndpointError).Get("reason").Str != "connection_refused" {
			t.Errorf("a hang-up: %s", r.Raw)
		}
		answered := make(chan struct{})
		cb.answerWith(func(http.ResponseWriter, delivery) bool {
			bed.Clock.Advance(10 * time.Second)
			<-answered
			return true
		})
		r := c.prepare(ready).try()
		close(answered)
		if r.refused("silence", callbackEndpointError).Get("reason").Str != "timeout" {
			t.Errorf("silence: %s", r.Raw)
		}
		cb.answerWith(nil)

		noTLS := httptest.NewServer(cb)
		defer noTLS.Close()
		s := c.prepare(ready)
		s.url = strings.Replace(noTLS.URL, "http", "https", 1)
		if r := s.try(); r.refused("no TLS", callbackEndpointError).Get("reason").Str != "tls_error" {
			t.Errorf("no TLS: %s", r.Raw)
		}
		if n := hooks(e); n != 0 {
			t.Errorf("failed checks left %d hooks", n)
		}

		// A refused subscription has no id here, so an event for it would fail the test.
		witness := c.prepare(ready)
		witness.url += "/witness"
		witness.refresh()
		unheard(t, e, witness)
	})
}

func TestASubscriptionIsItsPrincipalURLNameAndArguments(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		cb := listen(bed)
		server := bed.Start(httpsOnly, testbed.Settings{"NOTIFY_HOOK_MAX": "2"})
		e, theirs := server.Owner().Vend(J{"queues": []string{"inbox", "reviews"}}), server.Owner().Vend()
		c := connect(e, cb)

		all, reviews := c.subscribe(ready), c.prepare(ready)
		reviews.arguments = json.RawMessage(`{"queues":["reviews"],"ignore_presence":true}`)
		reviews.refresh()
		if all.id == reviews.id || len(cb.challenges()) != 1 {
			t.Errorf("other arguments gave %s beside %s, after %d challenges", reviews.id, all.id, len(cb.challenges()))
		}
		if data := c.prepare(backlog).try().refused("one too many", resourceExhausted); data.Get("limit").Str == "" {
			t.Errorf("the limit has no name: %s", data.Raw)
		}
		// The same JSON in another spelling is a refresh, which needs no room.
		reviews.arguments = json.RawMessage(`{"ignore_presence":true,"queues":["\u0072eviews"]}`)
		reviews.refresh()

		// Another principal can't end it, and has its own check and its own id.
		stranger := connect(theirs, cb).prepare(ready)
		stranger.unsubscribe().refused("another's subscription", notFound)
		stranger.refresh()
		if stranger.id == all.id || len(cb.challenges()) != 2 {
			t.Errorf("another principal got %s beside %s, after %d challenges", stranger.id, all.id, len(cb.challenges()))
		}
		c.call("events/unsubscribe", J{"name": ready, "id": all.id}).refused("unsubscribing by id", invalidParams, notFound)

		inbox, review := e.Push(J{"queue": "inbox"}), e.Push(J{"queue": "reviews"})
		all.woken(inbox)
		all.woken(review)
		reviews.woken(review)
		stranger.woken(theirs.Push())
		if reviews.has(about(inbox))() || stranger.has(about(inbox))() {
			t.Error("an event reached a subscription that it does not match")
		}
		reviews.unsubscribe().result()
		all.woken(e.Push(J{"queue": "reviews"}))
	})
}
