package channel

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
)

const waitLong = `{"wait_seconds":55}`

func TestEveryDigitSurvivesBothWays(t *testing.T) {
	r := newRig(t)
	c := r.client()
	const number = "1234567890123456789012"
	id := r.Owner.Do("POST /endpoints/"+r.Slug+"/todos", `{"title":"work","payload":{"n":`+number+`}}`).OK().Str("id")
	c.start(number, "claim_next", "{}")
	c.expect("id", number, "result.structuredContent.todo.payload.n", number)
	c.call("complete", `{"id":"`+id+`","result":{"n":`+number+`}}`)
	if todo := r.Owner.Do("GET /todos/"+id, nil).OK(); todo.Str("state") != "done" || todo.Get("result.n").Raw != number {
		t.Errorf("stored %s", todo.Raw)
	}
}

func TestLargeResultsArriveWholeAndApart(t *testing.T) {
	r := newRig(t)
	c := r.client()
	body := strings.Repeat("\x01", 256<<10) // each byte grows to thirteen
	ingest := c.call("create_webhook", `{"source_type":"generic"}`).Get("structuredContent.ingest_url").Str
	id := testbed.Send(t, http.MethodPost, ingest, body, "Content-Type", "text/plain").OK().Str("todos.0.id")
	for i := range 3 {
		c.start(fmt.Sprint(i), "read_payload", fmt.Sprintf(`{"id":%q,"limit":%d}`, id, len(body)))
	}
	for range 3 {
		reply := c.expect()
		if len(reply.Raw) < 3<<20 || reply.Get("result.structuredContent.data").Str != body {
			t.Errorf("%d bytes: %.100s", len(reply.Raw), reply.Get("result.structuredContent").Raw)
		}
	}
}

func TestAWaitingClaimBlocksNothing(t *testing.T) {
	r := newRig(t)
	c := r.client()
	c.start("1", "claim_next", waitLong)
	c.call("list_todos", "{}")
	c.start("1", "list_todos", "{}")
	c.expect("id", "1", "error.code", "-32600")
	id := r.Push()
	c.expect("id", "1", "result.structuredContent.todo.id", `"`+id+`"`)
}

// Every client counts its ids from the same place.
func TestACancellationEndsOnlyItsOwnRequest(t *testing.T) {
	r := newRig(t)
	c, other := r.client(), r.client()
	other.start("1", "claim_next", waitLong)
	c.start("1", "claim_next", waitLong)
	c.cancel("1")
	c.expectNoMore()
	id := r.Push()
	other.expect("id", "1", "result.structuredContent.todo.id", `"`+id+`"`)
}

func TestAClaimThatWinsAsItIsCancelledIsGivenBack(t *testing.T) {
	for _, tool := range []string{"claim", "claim_next"} {
		t.Run(tool, func(t *testing.T) {
			r := newRig(t)
			proxy, won, cancelled := r.proxy(), make(chan struct{}), make(chan struct{})
			noteCancelled := sync.OnceFunc(func() { close(cancelled) })
			r.answerWith(func(w http.ResponseWriter, request *http.Request) {
				body, _ := io.ReadAll(request.Body)
				request.Body = io.NopCloser(bytes.NewReader(body))
				held := httptest.NewRecorder()
				proxy.ServeHTTP(held, request)
				if gjson.GetBytes(body, "params.name").Str == tool {
					close(won)
					<-cancelled
				} else {
					noteCancelled()
				}
				_, _ = w.Write(held.Body.Bytes())
			})
			id, c := r.Push(), r.client()
			c.start("1", tool, map[string]string{"claim": `{"id":"` + id + `"}`, "claim_next": "{}"}[tool])
			receive(t, won)
			c.cancel("1")
			c.expectNoMore()
			r.Owner.Do("GET /todos/"+id, nil).Has(J{"state": "pending", "attempt": 0, "attempts.#": 1})
		})
	}
}

func TestACancelledCallThatTheServerIgnoresIsHungUpOn(t *testing.T) {
	r := newRig(t)
	arrived, hungUp := make(chan struct{}), make(chan struct{})
	r.answerWith(func(_ http.ResponseWriter, request *http.Request) {
		if body, _ := io.ReadAll(request.Body); gjson.GetBytes(body, "id").Exists() {
			close(arrived)
			<-request.Context().Done()
			close(hungUp)
		}
	})
	c := r.client()
	c.start("1", "list_todos", "{}")
	receive(t, arrived)
	c.cancel("1")
	c.passTimers(1, grace)
	receive(t, hungUp)
	c.expectNoMore()
}

func TestTheEndOfInputAnswersWhatIsUnderWay(t *testing.T) {
	r := newRig(t)
	c := r.client()
	c.initialized()
	r.awaitStreams(1)
	c.start("1", "claim_next", waitLong)
	c.end()
	c.expect("id", "1", "result.structuredContent.empty", "true")
	r.awaitStreams(0)
}

func TestTroubleIsExplainedWithoutTheToken(t *testing.T) {
	for name, test := range map[string]struct {
		cause func(*rig)
		words string
	}{
		"down":    {(*rig).stop, "check the server and SWITCHBOARD_MCP_URL"},
		"rotated": {func(r *rig) { r.Owner.Do("POST /endpoints/"+r.Slug+"/token", nil).OK() }, "does not take the token in SWITCHBOARD_TOKEN"},
		"another program": {func(r *rig) {
			r.answerWith(func(w http.ResponseWriter, request *http.Request) { _ = request.Header.Write(w) })
		}, "not as Switchboard does"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			test.cause(r)
			c := r.client()
			c.initialized()
			c.say(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
			list := c.expect("error.code", "-32603")
			c.start("2", "claim_next", "{}")
			for _, reply := range []gjson.Result{list, c.expect("result.isError", "true")} {
				if !strings.Contains(reply.Raw, test.words) || strings.Contains(reply.Raw, r.Token) {
					t.Error(reply.Raw)
				}
			}
		})
	}
}
