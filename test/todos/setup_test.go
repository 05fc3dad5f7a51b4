// Package todos_test checks what the queue promises to workers and to owners.
package todos_test

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
)

type J = testbed.J

const day = 24 * time.Hour

// none is the code of a call that succeeded. Refused(none) checks that from any
// goroutine, where OK may not end the test.
const none = ""

// site is an installation. On PostgreSQL it has two replicas: owners and
// senders use the front, and agents the back. On SQLite they are one server.
type site struct {
	*testbed.Bed
	front, back *testbed.Server
	owner       testbed.Owner
}

func each(t *testing.T, test func(*testing.T, *site), settings ...testbed.Settings) {
	t.Helper()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		s := &site{Bed: bed, front: bed.Start(settings...)}
		s.back, s.owner = s.front, s.front.Owner()
		if bed.At.URL != "" {
			s.back = bed.Start(settings...)
		}
		test(t, s)
	})
}

// in is the time after d, as results show it.
func (s *site) in(d time.Duration) time.Time {
	return s.Clock.Now().Add(d).UTC().Truncate(time.Microsecond)
}

// counted adds up a counter over the replicas.
func (s *site) counted(series string) (sum int) {
	for _, server := range slices.Compact([]*testbed.Server{s.front, s.back}) {
		sum += int(server.Metric(series))
	}
	return sum
}

// todo is the owner's view of one.
func (s *site) todo(id string) testbed.Answer { return s.owner.Do("GET /todos/"+id, nil) }

// worker is an endpoint with its agent connected.
type worker struct {
	testbed.Endpoint
	testbed.Agent
}

func (s *site) worker(fields ...J) worker {
	s.T.Helper()
	e := s.owner.Vend(fields...)
	return worker{e, e.On(s.back).Connect()}
}

// lease is a claim, as the arguments of the calls that follow it.
type lease struct{ id, token string }

func (l lease) with(fields ...J) J {
	args := J{"id": l.id, "lease_token": l.token}
	for _, more := range fields {
		maps.Copy(args, more)
	}
	return args
}

func (w worker) claim(id string, terms ...J) lease {
	w.Owner.T.Helper()
	args := lease{id: id}.with(terms...)
	delete(args, "lease_token")
	return lease{id, w.Call("claim", args).OK().Str("lease_token")}
}

// sender makes a generic webhook, and returns a function that delivers to it.
func (w worker) sender() func(body any, headers ...string) testbed.Answer {
	w.Owner.T.Helper()
	url := w.Owner.Do("POST /endpoints/"+w.Slug+"/webhooks", J{"source_type": "generic", "target_queue": "inbox"}).OK().Str("ingest_url")
	return func(body any, headers ...string) testbed.Answer {
		return testbed.Send(w.Owner.T, http.MethodPost, url, body, headers...)
	}
}

// fill adds n todos, several at a time so that they share commits.
func (w worker) fill(n int) []string {
	w.Owner.T.Helper()
	send, answers := w.sender(), make([]testbed.Answer, n)
	testbed.Together(16, func(first int) {
		for i := first; i < n; i += 16 {
			answers[i] = send(J{"n": i})
		}
	})
	ids := make([]string, n)
	for i, answer := range answers {
		ids[i] = answer.OK().Str("todos.0.id")
	}
	return ids
}

func texts(list gjson.Result) []string {
	out := []string{}
	for _, item := range list.Array() {
		out = append(out, item.String())
	}
	return out
}

func sameSet(t *testing.T, what string, got, want []string) {
	t.Helper()
	if got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		t.Errorf("%s: got %d, want %d\n got %.400s\nwant %.400s", what, len(got), len(want), strings.Join(got, " "), strings.Join(want, " "))
	}
}

// replica spreads callers over the servers.
func (s *site) replica(i int) *testbed.Server { return []*testbed.Server{s.front, s.back}[i%2] }

// rpc sends one JSON-RPC message, for what the official client does not let a test choose.
func (s *site) rpc(e testbed.Endpoint, message J, headers ...string) testbed.Answer {
	message["jsonrpc"] = "2.0"
	return testbed.Send(s.T, http.MethodPost, e.On(s.back).MCPURL(), message, append(headers, "Authorization", "Bearer "+e.Token)...)
}
