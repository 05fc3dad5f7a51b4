// Package heap paces the garbage collector for a process whose live heap is small.
//
// Go's default lets the heap double between collections. With a few megabytes
// live that is a hundred collections a second under load, and with a large body
// or a thousand idle connections it is twice the memory that they need.
package heap

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// The heap may grow by a share of what was allocated lately, within these
	// bounds. So steady load gets room, and a short burst does not.
	lately     = time.Second
	roomShare  = 0.25
	leastRoom  = 4 << 20
	mostRoom   = 28 << 20
	leastShare = 20 // percent of what is live, so that a large heap is not collected for ever
	// runtimeFloor is the size, at 100 percent, under which Go does not collect.
	runtimeFloor = 4 << 20
	// ceiling is the most that Go keeps from the system, unless more is live. It
	// leaves room in 256 MB for the program and SQLite.
	ceiling = 170 << 20
)

// Pace sets the collector's percentage after each collection, for the life of
// the process. It leaves an operator's GOGC and GOMEMLIMIT alone.
func Pace() {
	if os.Getenv("GOGC") == "" {
		(&pacer{at: time.Now(), setsLimit: os.Getenv("GOMEMLIMIT") == ""}).arm()
	}
}

// Limit has the collector work harder from this much memory on, unless the operator set GOMEMLIMIT.
func Limit(bytes int64) (undo func()) {
	if os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	before := debug.SetMemoryLimit(bytes)
	return func() { debug.SetMemoryLimit(before) }
}

type pacer struct {
	at        time.Time
	setsLimit bool
	limit     int64
	// allocated is in all, and recent fades with the age of each part.
	allocated, recent float64
}

// arm has adjust called after the next collection. Its object holds a pointer, so it is not batched with others.
func (p *pacer) arm() { runtime.AddCleanup(new(*byte), (*pacer).adjust, p) }

func (p *pacer) adjust() {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(samples)
	allocated, live := float64(samples[0].Value.Uint64()), float64(samples[1].Value.Uint64()+samples[2].Value.Uint64())
	age := max(time.Since(p.at), time.Microsecond).Seconds() / lately.Seconds()
	p.recent = p.recent*math.Exp(-age) + (allocated-p.allocated)*min(1, 1/age)
	p.at, p.allocated = time.Now(), allocated
	debug.SetGCPercent(percent(live, p.recent))
	if next := softLimit(live); p.setsLimit && next != p.limit {
		p.limit = next
		debug.SetMemoryLimit(next)
	}
	p.arm()
}

// softLimit stays above what is live, or a server with very many clients would do nothing but collect.
func softLimit(live float64) int64 { return max(ceiling, int64(live*(100+leastShare)/100)+mostRoom) }

func percent(live, recent float64) int {
	return max(int(100*min(max(roomShare*recent, leastRoom), mostRoom)/max(live, runtimeFloor)), leastShare)
}
