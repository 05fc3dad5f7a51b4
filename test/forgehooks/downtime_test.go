package forgehooks

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestAnAlertOfDowntimeWaitsForTheRecovery(t *testing.T) {
	each(t, func(t *testing.T, s *testbed.Site, g *testbed.GitHubHooks) {
		phone := s.Owner.Phone(J{"subscriptions": []J{{"event_types": []string{"server.downtime"}}}})
		id := s.Do("POST /webhooks", linked).OK().Str("id")
		told := func(n int, words string) {
			t.Helper()
			if calls := phone.Calls(); len(calls) != n || !strings.Contains(calls[n-1].Str("message"), words) {
				t.Fatalf("want %d messages, the last with %q: %v", n, words, calls)
			}
		}

		g.Happen("comes", pull(1, "opened", 0))
		s.Restart(5 * time.Minute)
		g.Target = s.Replica(0).LocalURL
		s.Jump(0, time.Minute, time.Minute)
		told(1, "nothing to do")
		s.Owner.Do("GET /overview", nil).Has(J{`attention.#(kind=="downtime")#|#`: 1})

		g.Target = ""
		g.Happen("never-comes", pull(2, "opened", 0))
		s.Restart(5 * time.Minute)
		s.Jump(0, time.Minute)
		told(1, "nothing to do")
		s.Jump(14 * time.Minute)
		told(2, id)

		// A token that GitHub refuses is not waited for.
		g.Intercept = answer(http.StatusUnauthorized)
		s.Restart(5 * time.Minute)
		s.Jump(0, time.Minute)
		told(3, id)
	})
}
