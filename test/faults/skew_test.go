//go:build linux

package faults_test

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"syscall"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/app/server"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// No process can have a wall clock of its own, and the program has no setting for one.
// So a replica with a wrong clock is this test binary, started with skewVariable.
const skewVariable = "FAULTS_SKEW"

func serveSkewed(by time.Duration) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	c := program.Must(config.Load(func(s config.Setting) string { return os.Getenv("SWITCHBOARD_" + s.Name) }))
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	s := program.Must(server.Start(ctx, c, server.Options{Log: log, Clock: testbed.Skewed{Clock: clockwork.NewRealClock(), By: by}}))
	log.Info("switchboard is ready", "url", s.BaseURL)
	program.Check(s.Wait(ctx))
}

// skew restarts a replica with a clock that is ahead by so much. It keeps that until its next start.
func (s *site) skew(r *replica, by time.Duration) {
	s.stop(r, syscall.SIGTERM)
	cmd := exec.Command(program.Must(os.Executable()))
	cmd.Env = append([]string{skewVariable + "=" + by.String()}, s.env...)
	s.startAs(r, cmd)
	if r.process.Await(regexp.MustCompile(`clock differs.* ahead_by=`+by.String())) == nil {
		s.t.Errorf("a replica does not say that its clock is off by %v:\n%s", by, r.process.Log())
	}
}
