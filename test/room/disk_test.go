//go:build linux

package room_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/app/doctor"
	"github.com/switchboard/switchboard/internal/platform/disk"
	"github.com/switchboard/switchboard/internal/work/room"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// smallDisk returns a folder that can really run out of space. It needs root.
func smallDisk(t *testing.T, size disk.Bytes) string {
	dir := t.TempDir()
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=%d,mode=700", size)); err != nil {
		dbtest.Lacks(t, "the right to mount a tmpfs: "+err.Error())
	}
	t.Cleanup(func() { program.Check(unix.Unmount(dir, unix.MNT_DETACH)) })
	return dir
}

func health(t *testing.T, s *testbed.Server) testbed.Answer {
	return testbed.Send(t, http.MethodGet, s.LocalURL+"/healthz", nil)
}

// doctorFaults reports whether the doctor finds that the disk refuses deliveries.
func doctorFaults(t *testing.T, s *testbed.Server, dir string) bool {
	settings := testbed.Settings{"DATA_DIR": dir, "ADDR": strings.TrimPrefix(s.LocalURL, "http://")}
	c := program.Must(config.Load(func(s config.Setting) string { return settings[s.Name] }))
	return slices.ContainsFunc(doctor.Run(t.Context(), doctor.Input{Config: c, Timeout: testbed.Patience}).Findings, func(f doctor.Finding) bool {
		return f.Status == doctor.Fault && f.Check == "data folder" && strings.Contains(f.Advice, "switchboard prune")
	})
}

func TestDeliveriesStopWhileThereIsStillDiskToFinishAndPrune(t *testing.T) {
	t.Parallel()
	dir := smallDisk(t, 48*disk.MiB)
	bed := testbed.New(t, dbtest.Location{Dir: dir})
	s := bed.Start()
	e := s.Owner().Vend()
	path := webhook(e)
	phone := e.Owner.Phone()
	if health(t, s).OK(); doctorFaults(t, s, dir) {
		t.Error("the doctor takes a small disk for a full one")
	}

	// The clock stands still, so no loop helps. The burst alone is more than the disk holds.
	var taken atomic.Int64
	offer := func(size int) bool {
		got := send(t, s, path, size)
		if got.Code == "" {
			taken.Add(1)
		} else if !strings.Contains(got.Message, "disk is nearly full") || got.Header.Get("Retry-After") == "" {
			t.Errorf("a delivery got %s", got.Raw)
		}
		return got.Code == ""
	}
	testbed.Together(14, func(int) { offer(4 << 20) })
	for _, size := range []int{2 << 20, 200 * kib} {
		for offer(size) {
		}
	}
	bed.Advance(time.Second)
	for offer(200 * kib) {
		bed.Advance(time.Second)
	}
	if v := program.Must(disk.Of(dir)); v.Free < room.Reserve(v) || v.Free > room.Reserve(v)+2*disk.MiB {
		t.Fatalf("deliveries stopped with %s free, and the reserve is %s", v.Free, room.Reserve(v))
	}

	s.Stop()
	s = bed.Start()
	e = e.On(s)
	health(t, s).Refused("unavailable", "disk is nearly full")
	push(e, 2).Refused("unavailable", "disk is nearly full")
	e.Owner.Do("GET /overview", nil).Has(J{"attention.0.kind": "disk"})
	if !doctorFaults(t, s, dir) || !strings.Contains(bed.Logs(), "switchboard prune") {
		t.Error("the doctor or the log does not name the way back")
	}
	bed.Advance(2 * time.Minute)
	if told := phone.Nth(1).Str("title"); told != "The server's disk is full" {
		t.Errorf("the owner was told %q", told)
	}
	for range taken.Load() {
		run(e, 1, "fine")
	}
	bed.Advance(2 * time.Second)
	e.Owner.Do("POST /prune", J{"older_than": "1s"}).Has(J{"todos": taken.Load(), "storage.bytes": 0})
	bed.Advance(time.Second)
	health(t, s).OK()
	send(t, s, path, 4<<20).OK()
	bed.Advance(5 * time.Second)
	if told := phone.Nth(2).Raw; !strings.Contains(told, "was down for 2m") || !strings.Contains(told, "its disk was full") {
		t.Errorf("the owner was told %s", told)
	}
	if size := program.Must(os.Stat(filepath.Join(dir, "switchboard.db"))).Size(); size > 6<<20 {
		t.Errorf("the file still has %d bytes", size)
	}
}
