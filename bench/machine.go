package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// describeMachine returns the hardware line. It times syncs in dir, because
// their cost shapes every durable figure, and gives away a folder held in memory.
func describeMachine(dir string) (string, error) {
	sync, err := syncTime(dir)
	if err != nil {
		return "", err
	}
	parts := []string{fmt.Sprintf("%d cores of %s", runtime.NumCPU(), cmp.Or(procField("/proc/cpuinfo", "model name"), runtime.GOARCH))}
	if memory := procBytes("/proc/meminfo", "MemTotal"); memory > 0 {
		parts = append(parts, fmt.Sprintf("%.0f GiB", float64(memory)/(1<<30)))
	}
	parts = append(parts, "fsync "+milliseconds(sync), runtime.GOOS+"/"+runtime.GOARCH, runtime.Version())
	return strings.Join(parts, ", "), nil
}

// syncTime returns the median time to append a page to a file and sync it.
func syncTime(dir string) (time.Duration, error) {
	f, err := os.CreateTemp(dir, "sync")
	if err != nil {
		return 0, err
	}
	defer f.Close()
	page := make([]byte, 4096)
	times := make([]time.Duration, 51)
	for i := range times {
		start := time.Now()
		if _, err := f.Write(page); err != nil {
			return 0, err
		}
		if err := f.Sync(); err != nil {
			return 0, err
		}
		times[i] = time.Since(start)
	}
	return median(times), nil
}

// watchDisk syncs a small file of its own now and then, until stop, which returns the
// longest that took. No commit is answered while the disk stalls, whoever it is for.
func watchDisk(dir string) (stop func() time.Duration, err error) {
	f, err := os.CreateTemp(dir, "sync")
	if err != nil {
		return nil, err
	}
	over, result := make(chan struct{}), make(chan time.Duration)
	go func() {
		defer f.Close()
		for longest := time.Duration(0); ; {
			start := time.Now()
			_, _ = f.WriteAt([]byte{0}, 0) // a disk that fails would fail the run
			_ = f.Sync()
			longest = max(longest, time.Since(start))
			select {
			case <-time.After(20 * time.Millisecond):
			case <-over:
				result <- longest
				return
			}
		}
	}()
	return func() time.Duration {
		close(over)
		return <-result
	}, nil
}

// procField returns the value of a "name: value" line in one of Linux's /proc
// files, or "" where there is none.
func procField(path, name string) string {
	content, _ := os.ReadFile(path) // other systems have no such file
	for line := range strings.Lines(string(content)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// procBytes is procField for a size, with 0 for none.
func procBytes(path, name string) int64 {
	kib, _ := strconv.ParseInt(strings.TrimSuffix(procField(path, name), " kB"), 10, 64)
	return kib << 10
}
