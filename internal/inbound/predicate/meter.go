package predicate

import (
	"math"
	"time"
)

// Work is counted in units of about a nanosecond on a current server core,
// and memory in bytes.
const (
	stepWork = 12 // one gojq instruction

	baseWork      = 100_000_000 // 1,000 files against 100 prefixes take half of it
	workPerByte   = 100
	earlyBytes    = 1 << 20 // these earn more, as many rules may search one long text
	earlyBonus    = 150
	workPerExtra  = 40 // per byte of params and headers
	baseMemory    = 4 << 20
	memoryPerByte = 32
	memoryCeiling = 46 << 20

	heavyWork   = 300_000
	heavyMemory = 256 << 10
	largeMemory = 4 << 20

	compileWork   = 50_000_000
	compileMemory = 5 << 20 // 32 rules of six clauses take 2.2 MB, and 32 long patterns 4 MB
)

const (
	outOfWork   halt = "the rules ran out of steps on this delivery; a list tried against a list costs their product, so join one into a single pattern, as in test(\"^(api|web)/\")"
	outOfMemory halt = "the expression needs too much memory on this delivery; read single fields rather than whole objects, and build smaller values"
)

// meter is a budget. Whatever overdraws it panics with a halt.
type meter struct {
	work, maxWork     int
	memory, maxMemory int
	heavy             func(large bool) // nil once it is large
	isHeavy           bool
}

func deliveryMeter(payloadSize, extraSize int, heavy func(large bool)) meter {
	return meter{
		maxWork:   baseWork + workPerByte*payloadSize + earlyBonus*min(payloadSize, earlyBytes) + workPerExtra*extraSize,
		maxMemory: min(baseMemory+memoryPerByte*payloadSize, memoryCeiling),
		heavy:     heavy,
	}
}

func (m *meter) spend(work int) {
	m.work += work
	if m.work > heavyWork {
		m.check()
	}
}

// alloc pays for bytes that may stay alive, and for the work of filling them.
func (m *meter) alloc(bytes int) {
	m.work += bytes / 2
	m.memory += bytes
	if m.memory > heavyMemory || m.work > heavyWork {
		m.check()
	}
}

func (m *meter) room() int { return m.maxMemory - m.memory }

func (m *meter) check() {
	if m.memory > m.maxMemory {
		panic(outOfMemory)
	}
	if m.work > m.maxWork {
		panic(outOfWork)
	}
	if heavy, large := m.heavy, m.memory > largeMemory; heavy != nil && (large || !m.isHeavy) {
		if m.isHeavy = true; large {
			m.heavy = nil
		}
		heavy(large)
	}
}

// times multiplies two costs. It saturates, low enough that a few can be added.
func times(a, b int) int {
	const most = math.MaxInt / 16
	if b > 0 && a > most/b {
		return most
	}
	return a * b
}

// steps is a context that counts instructions: gojq calls Done before each.
type steps meter

func (s *steps) Done() <-chan struct{} {
	(*meter)(s).spend(stepWork)
	return nil
}

func (*steps) Deadline() (time.Time, bool) { return time.Time{}, false }
func (*steps) Err() error                  { return nil }
func (*steps) Value(any) any               { return nil }
