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
	ceiling = 150 << 20
	// lastingRise is how fast, in bytes a second, a rise in what is live counts as lasting.
	// Under load a collection finds tens of megabytes that are garbage by its end.
	lastingRise = 4 << 20
)

// Pace sets the collector's percentage after each collection, for the life of
// the process. It leaves an operator's GOGC and GOMEMLIMIT alone.
func Pace() {
	if os.Getenv("GOGC") == "" {
		(&pacer{at: time.Now(), setsLimit: os.Getenv("GOMEMLIMIT") == ""}).arm()
	}
}

// MakeRoom collects now if so many more bytes would take the heap past its limit. The
// collector would let a large allocation go ahead, beside the garbage of the one before.
func MakeRoom(bytes int64) {
	if bytes >= leastRoom && bytes > room() {
		runtime.GC()
	}
}

// Tight reports whether the heap is close to its limit.
func Tight() bool { return room() < mostRoom }

func room() int64 {
	samples := []metrics.Sample{
		{Name: "/gc/gomemlimit:bytes"}, {Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/memory/classes/heap/free:bytes"},
	}
	metrics.Read(samples)
	of := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	return of(0) - (of(1) - of(2) - of(3))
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
	// lasting is the least that was live of late.
	lasting float64
}

// arm has adjust called after the next collection. Its object holds a pointer, so it is not batched with others.
func (p *pacer) arm() { runtime.AddCleanup(new(*byte), (*pacer).adjust, p) }

func (p *pacer) adjust() {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(samples)
	allocated, live := float64(samples[0].Value.Uint64()), float64(samples[1].Value.Uint64()+samples[2].Value.Uint64())
	age := max(time.Since(p.at), time.Microsecond).Seconds() / lately.Seconds()
	p.recent = p.recent*math.Exp(-age) + (allocated-p.allocated)*min(1, 1/age)
	p.lasting = min(live, p.lasting+lastingRise*time.Since(p.at).Seconds())
	p.at, p.allocated = time.Now(), allocated
	debug.SetGCPercent(percent(live, p.recent))
	if next := softLimit(p.lasting); p.setsLimit && next != p.limit {
		p.limit = next
		debug.SetMemoryLimit(next)
	}
	p.arm()
}

// softLimit stays above what is live, or a server with very many clients would do nothing but collect.
// The limit counts the runtime's own memory too, which mostRoom stands for.
func softLimit(live float64) int64 { return max(ceiling, int64(live*(100+leastShare)/100)+mostRoom) }

func percent(live, recent float64) int {
	return max(int(100*min(max(roomShare*recent, leastRoom), mostRoom)/max(live, runtimeFloor)), leastShare)
}
