package interop

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

const alertmanagerConfig = `
route: {receiver: switchboard, group_by: [alertname], group_wait: 0s, group_interval: 1s}
receivers:
  - name: switchboard
    webhook_configs: [{url: %q, send_resolved: true}]
`

func TestAlertmanager(t *testing.T) {
	in := open(t, "generic", "", testbed.Monday)
	api := startAlertmanager(t, in.url) + "/api/v2/alerts"
	alert := testbed.J{
		"labels":      testbed.J{"alertname": "DiskFull", "instance": "db1"},
		"annotations": testbed.J{"summary": "Only 2% is free"},
		"startsAt":    time.Now().Add(-time.Hour),
	}
	expect := func(title string) testbed.Answer {
		testbed.Send(t, http.MethodPost, api, []testbed.J{alert}).OK()
		claim := in.agent.Call("claim_next", testbed.J{"wait_seconds": 55})
		return claim.Has(testbed.J{"todo.title": title, "todo.kind": "alert"})
	}
	firing := expect("Alert DiskFull firing on db1: Only 2% is free")
	in.agent.Call("get_todo", testbed.J{"id": firing.Str("todo.id"), "inline_bytes": 0}).
		Has(testbed.J{"brief.status": "firing", "brief.alerts.0.labels": alert["labels"], "brief.alerts.0.annotations": alert["annotations"]})
	// The next is on the same subject, and waits for its turn.
	in.agent.Call("complete", testbed.J{"id": firing.Str("todo.id"), "lease_token": firing.Str("lease_token")}).OK()
	alert["endsAt"] = time.Now().Add(-time.Second)
	expect("Alert DiskFull resolved on db1: Only 2% is free").Has(testbed.J{"todo.payload.groupKey": firing.Str("todo.payload.groupKey")})
	in.agent.Call("list_todos", nil).Has(testbed.J{"todos.#": 2})
}

// startAlertmanager returns the URL of one that listens on loopback only.
func startAlertmanager(t *testing.T, webhookURL string) string {
	program, err := exec.LookPath("prometheus-alertmanager")
	if err != nil {
		dbtest.Lacks(t, "prometheus-alertmanager")
	}
	dir := t.TempDir()
	config := filepath.Join(dir, "alertmanager.yml")
	if err := os.WriteFile(config, fmt.Appendf(nil, alertmanagerConfig, webhookURL), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*testbed.Patience)
	cmd := exec.CommandContext(ctx, program, "--config.file="+config, "--storage.path="+dir,
		"--web.listen-address=127.0.0.1:0", "--cluster.listen-address=")
	cmd.Env = []string{} // no proxy
	log, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	t.Cleanup(func() {
		cancel()
		_ = cmd.Wait() // it was killed
	})
	if err != nil {
		t.Fatal(err)
	}
	listening := regexp.MustCompile(`"Listening on" address=(127\.0\.0\.1:\d+)`)
	var seen strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return "http://" + match[1]
		}
		seen.WriteString(lines.Text() + "\n")
	}
	t.Fatalf("Alertmanager did not start:\n%s", &seen)
	return ""
}
