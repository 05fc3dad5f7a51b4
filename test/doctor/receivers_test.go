//go:build unix

package doctor_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

func TestHooks(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		s := start(bed)
		owner := s.server.Owner()
		add := func(url string) (testbed.Endpoint, string) {
			e := owner.Vend()
			return e, e.Connect().Call("create_notify_hook", J{"url": url + "/hunter2?token=hunter3"}).OK().Str("id")
		}
		answering := func(status int) (*testbed.Receiver, string) {
			r := testbed.NewReceiver(t)
			r.Status(status)
			e, id := add(r.URL)
			e.Push()
			testbed.Eventually(t, "the call is recorded", func() bool {
				return bed.Count(`SELECT COUNT(*) FROM notify_hooks WHERE id = $1 AND last_status = $2`, id, status) == 1
			})
			return r, id
		}
		receiver, good := answering(http.StatusAccepted)
		_, refusing := answering(http.StatusUnauthorized)
		_, gone := answering(http.StatusGone)
		untrusted, stopped := httptest.NewTLSServer(receiver), httptest.NewServer(receiver)
		defer untrusted.Close()
		_, badCertificate := add(untrusted.URL)
		_, down := add(stopped.URL)
		_, resting := add(stopped.URL)
		program.Must(bed.DB.Exec(t.Context(), `UPDATE notify_hooks SET disabled_reason = 'operator' WHERE id = $1`, resting))
		s.server.Stop()
		stopped.Close()

		s.doctor().Finds("ok", "hook", good, receiver.URL).
			Finds("warning", "hook", refusing, "status 401").
			Finds("fault", "hook", gone, "410", "switchboard hook enable "+gone).
			Finds("fault", "hook", badCertificate, "(tls)").
			Finds("fault", "hook", down, "Start the receiver").
			Finds("skipped", "hook", resting).Omits("hunter", "whsec_")
		s.doctor(Settings{"NOTIFY_HOOK_ALLOW_CIDRS": ""}).Finds("fault", "hook", good, "blocked_address", "SWITCHBOARD_NOTIFY_HOOK_ALLOW_CIDRS")
		s.doctor(Settings{"PUSH_ALLOW_HTTP": ""}).Finds("fault", "hook", good, "blocked_scheme", "SWITCHBOARD_PUSH_ALLOW_HTTP")
		s.doctor(Settings{"NOTIFY_HOOK_MAX": "0"}).Finds("warning", "hook", "turned off")
		if calls := len(receiver.Calls()); calls != 1 {
			t.Errorf("the receiver got %d calls, and only the first is the server's", calls)
		}
	})
}

func TestSinks(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		s, gotify := start(bed), testbed.NewGotify(t, "hunter2")
		owner := s.server.Owner()
		owner.AddGotify("phone", gotify.URL, "hunter2")
		s.server.Owner().AddGotify("pager", gotify.URL, "hunter3")
		owner.AddGotify("tablet", gotify.URL, "hunter2")
		owner.AddGotify("watch", gotify.URL, "hunter3")
		program.Must(bed.DB.Exec(t.Context(), `UPDATE sinks SET last_error = 'timeout' WHERE name = 'tablet'`))
		owner.Do("PATCH /sinks/watch", J{"enabled": false}).OK()
		s.server.Stop()

		s.doctor().Finds("ok", "sink", "phone").Finds("fault", "sink", "pager", "does not know the token").
			Finds("warning", "sink", "tablet", "timeout").Finds("skipped", "sink", "watch").Omits("hunter")
		s.doctor(Settings{"NOTIFY_HOOK_ALLOW_CIDRS": ""}).Finds("fault", "sink", "phone", "SWITCHBOARD_NOTIFY_HOOK_ALLOW_CIDRS")
		if told := gotify.Messages(); len(told) > 0 {
			t.Errorf("somebody was told %v", told)
		}
	})
}

// Neither is answered until both have come, which one after the other they never would.
func TestChecksRunSideBySide(t *testing.T) {
	t.Parallel()
	s, both := onSQLite(t), make(chan struct{})
	var come atomic.Int32
	url := listen(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if come.Add(1) == 2 {
			close(both)
		}
		select {
		case <-both:
			w.WriteHeader(http.StatusBadRequest)
		case <-t.Context().Done():
		}
	}))
	s.server.Owner().AddGotify("one", url, "token")
	s.server.Owner().AddGotify("two", url, "token")
	s.server.Stop()
	s.doctor().Finds("ok", "sink", "one of").Finds("ok", "sink", "two of")
}

func TestWhatHangsIsGivenUpOn(t *testing.T) {
	t.Parallel()
	s, mute := onSQLite(t), program.Must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = mute.Close() })
	addr, owner := mute.Addr().String(), s.server.Owner()
	owner.AddGotify("phone", "http://"+addr, "token")
	owner.Vend().Connect().Call("create_notify_hook", J{"url": "https://" + addr}).OK()
	s.server.Stop()
	impatient := func(t *testing.T, settings Settings) program.Checkup {
		t.Parallel()
		cmd := command(t, s.settings, settings)
		cmd.Args = []string{binary, "doctor", "--timeout", "3s"}
		return program.Doctor(t, cmd)
	}
	t.Run("services", func(t *testing.T) {
		impatient(t, Settings{"BASE_URL": "http://" + addr}).
			Finds("fault", "sink", "did not answer in time").Finds("fault", "hook", "(timeout)").Finds("fault", "base URL", "no answer")
	})
	t.Run("database", func(t *testing.T) {
		impatient(t, Settings{"DATABASE_URL": "postgres://u@" + addr + "/x"}).Finds("fault", "database", "PostgreSQL runs")
	})
}
