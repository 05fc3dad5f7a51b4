package channel

import (
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/wire"
)

func TestDoorbellsPreferTheChannelToAPlainClient(t *testing.T) {
	r := newRig(t)
	c := r.client()
	c.initialized()
	c.initialized()
	r.awaitStreams(1)
	plain, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, r.MCPURL(), nil)
	plain.Header = http.Header{"Authorization": {"Bearer " + r.Token}, "Accept": {"text/event-stream"}}
	response, err := http.DefaultClient.Do(plain)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	for range 3 {
		ring := c.expectDoorbell(r.Push(J{"title": "two\nlines"})).Get("params.meta.ring_id").Raw
		if ack := c.call("ack_doorbell", `{"ring_id":`+ring+`}`); !ack.Get("structuredContent.acknowledged").Bool() {
			t.Error(ack)
		}
	}
	r.awaitStreams(2)
}

func TestNothingRingsBeforeTheClientIsReady(t *testing.T) {
	r := newRig(t)
	id, c := r.Push(), r.client()
	c.call("list_todos", "{}")
	r.awaitStreams(0)
	c.initialized()
	c.expectDoorbell(id)
}

func TestDoorbellsGoOnThroughRestarts(t *testing.T) {
	r := newRig(t)
	c := r.client()
	c.initialized()
	r.awaitStreams(1)
	for range 2 {
		r.stop()
		r.restart()
		id := r.Push()
		c.passUntil("a doorbell", func() bool { return len(c.lines) > 0 })
		c.expectDoorbell(id)
		c.call("claim_next", "{}")
	}
}

func TestAClientThatFoundTheServerDownIsToldOfItsTools(t *testing.T) {
	r := newRig(t)
	id := r.Push()
	r.stop()
	c := r.client()
	c.initialized()
	c.say(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
	c.expect("error.code", "-32603")
	r.restart()
	c.passUntil("a notification", func() bool { return len(c.lines) > 0 })
	c.expect("method", `"notifications/tools/list_changed"`)
	c.expectDoorbell(id)
	c.expectNoMore()
}

func TestOnlySilenceEndsAStream(t *testing.T) {
	r := newRig(t)
	events, opened := make(chan string), make(chan struct{}, 100)
	r.answerWith(func(w http.ResponseWriter, request *http.Request) {
		opened <- struct{}{}
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		for {
			select {
			case event := <-events:
				_, _ = io.WriteString(w, event)
				_ = http.NewResponseController(w).Flush()
			case <-request.Context().Done():
				return
			}
		}
	})
	c := r.client()
	c.initialized()
	receive(t, opened)
	for i := range 5 {
		c.clock.Advance(2 * wire.KeepAlive)
		events <- "data: {\n\n" + `data: {"jsonrpc":"2.0","id":1,"method":"roots/list"}` + "\n\n" +
			fmt.Sprintf("data: {\"method\":\"notifications/claude/channel\",\"params\":{\r\ndata: \"meta\":{\"todo_id\":\"%d\"}}}\r\n\r\n", i)
		c.expectDoorbell(fmt.Sprint(i))
	}
	if len(opened) > 0 {
		t.Fatal("a live stream was dropped")
	}
	for range 2 { // the second gets not even its headers
		c.clock.Advance(silence)
		c.passUntil("a new stream", func() bool { return len(opened) > 0 })
		<-opened
	}
}

func TestARefusedStreamIsTriedAgainMoreAndMoreSlowly(t *testing.T) {
	r := newRig(t)
	c := r.client()
	tries := make(chan time.Time, 1000)
	r.answerWith(func(w http.ResponseWriter, _ *http.Request) {
		tries <- c.clock.Now()
		w.WriteHeader(http.StatusUnauthorized)
	})
	c.initialized()
	last := receive(t, tries)
	for pause := firstPause; pause <= 4*time.Second; pause *= 2 {
		c.passUntil("another try", func() bool { return len(tries) > 0 })
		next := <-tries
		if next.Sub(last) < pause/2 {
			t.Errorf("tried again after %v, with a pause of %v", next.Sub(last), pause)
		}
		last = next
	}
}
