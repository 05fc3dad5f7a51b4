package process_test

import (
	"crypto/rand"
	"net"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/app/instance"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

func TestSystemdIsToldOnceTheServerAnswers(t *testing.T) {
	t.Parallel()
	name, at := "@switchboard-test-"+rand.Text(), dbtest.SQLite(t)
	socket := program.Must(net.ListenPacket("unixgram", name))
	defer socket.Close()
	server := on(t, at).with("NOTIFY_SOCKET=" + name).start()

	program.Check(socket.SetReadDeadline(time.Now().Add(testbed.Patience)))
	message := make([]byte, 64)
	n, _, err := socket.ReadFrom(message)
	if err != nil || string(message[:n]) != "READY=1" {
		t.Fatalf("got %q, %v", message[:n], err)
	}
	server.url, _ = instance.Local(at.Dir)
	server.get("/healthz").OK()
	server.stop()
}
