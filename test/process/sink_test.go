//go:build unix

package process_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestADeadLetterIsToldAfterACrash(t *testing.T) {
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		// stuck is true of the row once the server can do no more.
		stuck string
	}{
		"the sink is down": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, `last_error = 'connection'`},
		"the sink hangs":   {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, `attempts > 0`},
	} {
		t.Run(name, func(t *testing.T) {
			eachMachine(t, func(t *testing.T, m machine) {
				gotify := testbed.NewReceiver(t)
				gotify.Handle(c.answer)
				server := m.serve()
				e := m.vend(server, J{"max_attempts": 1})
				e.Owner.AddGotify("phone", gotify.URL, "token")
				id, agent := e.Push(J{"title": "doomed"}), e.Connect()
				agent.Call("fail", J{"id": id, "lease_token": agent.Call("claim", J{"id": id}).OK().Str("lease_token")}).OK()

				bed := m.bed(t)
				gotify.Nth(1)
				testbed.Eventually(t, "the send is stuck", func() bool {
					return bed.Count(`SELECT COUNT(*) FROM notifications WHERE state = 'pending' AND `+c.stuck) == 1
				})
				server.Kill()
				before := len(gotify.Calls())
				gotify.Status(http.StatusOK)

				// The program's clock cannot be moved. So that the test need not sit out
				// the rest or the lease, which last under a minute, they are moved instead.
				for _, sql := range []string{`UPDATE sinks SET busy_until = busy_until - $1`, `UPDATE notifications SET due_at = due_at - $1`} {
					if _, err := bed.DB.Exec(t.Context(), sql, int(time.Minute.Microseconds())); err != nil {
						t.Fatal(err)
					}
				}
				server = m.serve()
				testbed.Eventually(t, "the message is sent", func() bool {
					return server.serving(e).Owner.Do("GET /notifications", nil).OK().Get("notifications.#.state").Raw == `["sent"]`
				})
				server.stop()
				calls := gotify.Calls()[before:]
				if len(calls) != 1 || !strings.Contains(calls[0].Str("message"), "“doomed” failed 1 of 1") || calls[0].Header.Get("X-Gotify-Key") != "token" {
					t.Errorf("after the restart Gotify got %v", calls)
				}
			})
		})
	}
}
