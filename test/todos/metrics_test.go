package todos_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/slow"
)

func (s *site) scrape() string {
	s.T.Helper()
	return testbed.Send(s.T, http.MethodGet, s.back.LocalURL+"/metrics", nil, "Authorization", "Bearer "+testbed.MetricsToken).OK().Raw
}

func (s *site) shows(lines ...string) {
	s.T.Helper()
	page := s.scrape()
	for _, line := range lines {
		if !strings.Contains(page, "\nswitchboard_"+line+"\n") {
			s.T.Errorf("the metrics lack %s", line)
		}
	}
}

func TestQueueGauges(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker(J{"queues": []string{"inbox", "idle"}})
		w.claim(w.Push())
		s.Advance(10 * time.Second)
		oldest := w.Push()
		s.Advance(90 * time.Second)
		s.front.Owner().Vend().Push()
		w.Call("fail", w.claim(w.Push()).with()).OK()
		w.Call("fail", w.claim(w.Push()).with(J{"retry": false})).OK()
		w.Call("complete", w.claim(w.Push(J{"queue": "idle"})).with()).OK()

		// The clock's nanoseconds are not stored.
		if age := s.back.Metric(`switchboard_queue_oldest_pending_seconds{queue="inbox"}`); age < 90 || age > 90.001 {
			t.Errorf("the oldest pending todo is %v s old", age)
		}
		s.shows(
			`queue_todos{queue="inbox",state="pending"} 2`, `queue_todos{queue="inbox",state="claimed"} 1`,
			`queue_todos{queue="inbox",state="failed"} 2`, `queue_todos{queue="inbox",state="done"} 0`,
			`queue_todos{queue="idle",state="done"} 1`, `queue_oldest_pending_seconds{queue="idle"} 0`, `todo_leases_expired_total 0`,
		)
		page := s.scrape()
		for _, id := range []string{w.ID, w.Slug, oldest} {
			if strings.Contains(page, id) {
				t.Errorf("the metrics show %s", id)
			}
		}

		// A zero would pass for an empty queue.
		s.Break("todos")
		if strings.Contains(s.scrape(), "switchboard_queue_") {
			t.Error("the gauges are shown although their query fails")
		}
		s.shows(`todo_leases_expired_total 0`)
	})
}

func TestQueuesPastFiftyAreCountedAsOther(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		for _, prefix := range []string{"a", "b"} {
			var queues []string
			for i := range 27 {
				queues = append(queues, fmt.Sprint(prefix, i))
			}
			e := s.owner.Vend(J{"queues": queues})
			for _, queue := range queues {
				e.Push(J{"queue": queue})
			}
		}
		s.Advance(time.Minute)
		s.shows(`queue_todos{queue="__other__",state="pending"} 4`)
		if age := s.back.Metric(`switchboard_queue_oldest_pending_seconds{queue="__other__"}`); age < 59.999 || age > 60.001 {
			t.Errorf("the oldest of the others is %v s old", age)
		}
		named := regexp.MustCompile(`(?m)^switchboard_queue_todos\{queue="[ab]\d+",state="pending"\} 1$`).FindAllString(s.scrape(), -1)
		if len(named) != 50 {
			t.Errorf("%d queues have their own label", len(named))
		}
	})
}

func TestALongHistoryIsCountedInTheBackground(t *testing.T) {
	slow.Test(t, "it needs a great many rows")
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		finish := func() { w.Call("complete", w.claim(w.Push()).with()).OK() }
		finish()
		_, err := s.DB.Exec(t.Context(), `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
			INSERT INTO todos (id, owner_id, endpoint_id, event_id, queue, state, source, kind, title, trust, work_order, topic, payload_size, created_at, ready_at)
			SELECT id || i, owner_id, endpoint_id, event_id, queue, state, source, kind, title, trust, work_order, topic, payload_size, created_at, ready_at FROM todos, n`)
		if err != nil {
			t.Fatal(err)
		}
		s.shows(`queue_todos{queue="inbox",state="done"} 20001`)

		finish()
		w.Call("fail", w.claim(w.Push()).with(J{"retry": false})).OK()
		s.Advance(time.Second)
		s.shows(`queue_todos{queue="inbox",state="done"} 20001`, `queue_todos{queue="inbox",state="failed"} 1`)
		s.Advance(time.Minute)
		s.shows(`queue_todos{queue="inbox",state="done"} 20002`)

		// The loop has not run, so the scrape must count for itself.
		finish()
		s.Clock.Advance(5 * time.Minute)
		s.shows(`queue_todos{queue="inbox",state="done"} 20003`)
	})
}
