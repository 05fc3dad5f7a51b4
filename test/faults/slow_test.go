//go:build linux

package faults_test

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// longOutage outlasts every lease in the traffic.
const longOutage = runLease + time.Second

// slowFaults is one round of those in which something hangs or lags. A short run shares the cheapest out among its layouts.
func slowFaults(tr *traffic, l layout, dice *rand.Rand) []fault {
	s := tr.site
	outage := func(name string, begin func() (end func())) fault {
		return fault{name, func() {
			var end func()
			tr.amidRuns(func() { end = begin() })
			defer end()
			time.Sleep(longOutage)
		}}
	}
	down, frozen := outage("down for longer than a lease", s.killAll), outage("frozen database", s.freezeDatabase)
	by := -3 * time.Minute
	skewed := fault{"skewed clock", func() {
		by = -by
		tr.amidRuns(func() { s.skew(s.replicas[dice.IntN(len(s.replicas))], by) })
		time.Sleep(*faultsFor / 36)
	}}
	switch {
	case short() && l == sqlite:
		return []fault{down, tr.slowReaders()}
	case short() && l == postgres:
		return []fault{frozen}
	case short():
		return []fault{skewed}
	}
	round := []fault{down, frozen, outage("frozen replicas", s.freezeReplicas), tr.slowReaders()}
	if l != sqlite { // which has one clock and no connections
		round = append(round, skewed, fault{"silent connections", tr.silence})
	}
	return round
}

func (s *site) killAll() (restart func()) {
	for _, r := range s.replicas {
		s.stop(r, syscall.SIGKILL)
	}
	return func() {
		for _, r := range s.replicas {
			s.start(r)
		}
	}
}

func (s *site) freezeReplicas() (thaw func()) {
	signal := func(how syscall.Signal) {
		for _, r := range s.replicas {
			r.process.Signal(how)
		}
	}
	signal(syscall.SIGSTOP)
	return func() { signal(syscall.SIGCONT) }
}

// freezeDatabase stops every process of PostgreSQL's. SQLite has none, so the test takes its write lock.
func (s *site) freezeDatabase() (thaw func()) {
	if s.cluster != nil {
		return s.cluster.freeze()
	}
	database, frozen, thawed := s.at.Open(s.t), make(chan struct{}), make(chan struct{})
	go func() {
		_ = database.Tx(s.t.Context(), func(*db.Tx) error { // it writes nothing
			close(frozen)
			<-thawed
			return nil
		})
	}()
	<-frozen
	return func() { close(thawed) }
}

// silence lasts until the replicas have got over it by themselves: each takes a delivery, and a lease lapses.
func (tr *traffic) silence() {
	s := tr.site
	var end func()
	tr.amidRuns(func() { end = s.relay.silence() })
	defer end()
	began := time.Now()
	tr.burst(burstSize)
	s.awaitHealth()
	database := s.at.Open(s.t)
	testbed.Eventually(s.t, "a lease that was taken since has lapsed", func() bool {
		time.Sleep(200 * time.Millisecond)
		return program.Must(db.Value[bool](s.t.Context(), database, `SELECT EXISTS (SELECT 1 FROM attempts WHERE outcome = 'lease_expired' AND claimed_at > $1)`, began))
	})
	s.t.Logf("work went on %v after the silence", time.Since(began).Round(time.Second))
}

// slowReaders has another owner ask for far more than sockets hold, and read none of it.
func (tr *traffic) slowReaders() fault {
	s := tr.site
	reader := testbed.Owner{T: s.t, URL: s.owner().URL, Key: s.addUser("reader")}
	id := reader.Vend().Push(J{"payload": strings.Repeat("<>", 128<<10)})
	reader.Do("POST /todos/"+id+"/cancel", nil).OK()
	return fault{"slow readers", func() {
		for i := range 16 {
			address := strings.TrimPrefix(*s.replicas[i%len(s.replicas)].url.Load(), "http://")
			conn := program.Must(net.Dial("tcp", address))
			defer func() { _ = conn.Close() }()
			request := fmt.Sprintf("GET /api/v1/todos/%s/payload?limit=262144 HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n\r\n", id, address, reader.Key)
			program.Must(conn.Write([]byte(strings.Repeat(request, 24))))
			// The first may be the only one that there is room for.
			if status := make([]byte, len("HTTP/1.1 200")); i == 0 {
				if program.Must(conn.Read(status)); !strings.HasSuffix(string(status), fmt.Sprint(http.StatusOK)) {
					s.t.Errorf("a slow reader got %q", status)
				}
			}
		}
		time.Sleep(*faultsFor / 36)
		tr.deliver(tr.bulk)
	}}
}
