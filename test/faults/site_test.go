//go:build linux

package faults_test

import (
	"math/rand/v2"
	"net/http"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// layout is a way to run Switchboard. Those on PostgreSQL have two replicas.
type layout string

const (
	sqlite    layout = "sqlite"
	postgres  layout = "postgres"
	pgbouncer layout = "pgbouncer"
)

// site is one installation, as real processes. Other goroutines than the test's
// may only call send.
type site struct {
	t        *testing.T
	at       dbtest.Location // not through the pooler
	env      []string
	apiKey   string
	replicas []*replica
	cluster  *cluster           // nil on SQLite
	relay    *relay             // nil without one
	pooler   *program.PgBouncer // nil without one
}

type replica struct {
	process *program.Process
	// url is nil while it is down. Each start has a new port.
	url atomic.Pointer[string]
}

// startSite keeps the database in dir. settings are as in "RETENTION=1m".
func startSite(t *testing.T, l layout, dir string, settings ...string) *site {
	s := &site{t: t, at: dbtest.Location{Dir: filepath.Join(dir, "data")}, replicas: []*replica{{}}, env: []string{"HOME=" + t.TempDir()}}
	if l != sqlite {
		s.cluster, s.replicas = startCluster(t, dir), append(s.replicas, &replica{})
		s.at = dbtest.Location{URL: s.cluster.url}
	}
	databaseURL := s.at.URL
	if l == pgbouncer {
		s.pooler = program.StartPgBouncer(t, s.at.URL)
		databaseURL = s.pooler.URL
	}
	// The relay slows each round trip, so only a run that silences it has one.
	if l != sqlite && !short() {
		s.relay = startRelay(t, databaseURL)
		databaseURL = s.relay.url
	}
	for _, setting := range append(settings, "ADDR=127.0.0.1:0", "DATA_DIR="+s.at.Dir, "DATABASE_URL="+databaseURL,
		"SECRET_ENCRYPTION_KEY="+secret.NewKey(), "METRICS_TOKEN="+testbed.MetricsToken,
		"PUSH_ALLOW_HTTP=true", "NOTIFY_HOOK_ALLOW_CIDRS=127.0.0.1/32", "SINK_MAX_PER_HOUR=100000") {
		s.env = append(s.env, "SWITCHBOARD_"+setting)
	}
	for _, r := range s.replicas {
		s.start(r)
	}
	s.apiKey = s.addUser("tester")
	return s
}

// addUser returns the new person's API key.
func (s *site) addUser(name string) string {
	return gjson.GetBytes(program.Must(s.command("admin", "user", "add", name, "--json").Output()), "api_key").Str
}

func (s *site) command(args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Env = s.env
	return cmd
}

func (s *site) start(r *replica) { s.startAs(r, s.command("serve")) }

func (s *site) startAs(r *replica, cmd *exec.Cmd) {
	r.process = program.Start(s.t, cmd)
	r.url.Store(new(r.process.Ready()))
}

// stop fails the test if the replica has ended unasked, or does not end well when asked.
func (s *site) stop(r *replica, how syscall.Signal) {
	r.url.Store(nil)
	if r.process.HasExited() {
		s.t.Fatalf("a replica ended by itself:\n%s", r.process.Log())
	}
	r.process.Signal(how)
	if code := r.process.Wait(); how == syscall.SIGTERM && code != 0 {
		s.t.Errorf("exit code %d after SIGTERM:\n%s", code, r.process.Log())
	}
}

// awaitHealth waits for every replica to recover, with no restart.
func (s *site) awaitHealth() {
	for _, r := range s.replicas {
		testbed.Eventually(s.t, "a replica is healthy", func() bool {
			if r.process.HasExited() {
				s.t.Fatalf("a replica ended by itself:\n%s", r.process.Log())
			}
			return testbed.Send(s.t, http.MethodGet, *r.url.Load()+"/healthz", nil).Status == http.StatusOK
		})
	}
}

// send posts to any replica that is up, as a load balancer would.
func (s *site) send(path string, body any, headers ...string) testbed.Answer {
	for _, i := range rand.Perm(len(s.replicas)) {
		if url := s.replicas[i].url.Load(); url != nil {
			return testbed.Send(s.t, http.MethodPost, *url+path, body, headers...)
		}
	}
	return testbed.Answer{Code: noReplica}
}

// noReplica is the code of a request that had nowhere to go.
const noReplica = "down"

func (s *site) owner() testbed.Owner {
	return testbed.Owner{T: s.t, URL: *s.replicas[0].url.Load(), Key: s.apiKey}
}
