package upload

import (
	"runtime/debug"
	"sync"
)

// tightPercent is how far the heap may grow between collections while a large
// body is in it. At the usual 100, the body and all that is made from it would
// count twice. Such a heap has few pointers, so collecting it often is cheap.
const tightPercent = 20

var collector struct {
	sync.Mutex
	bodies, usualPercent int
}

func tightenCollector() (relax func()) {
	collector.Lock()
	defer collector.Unlock()
	if collector.bodies++; collector.bodies == 1 {
		collector.usualPercent = debug.SetGCPercent(tightPercent)
	}
	return func() {
		collector.Lock()
		defer collector.Unlock()
		if collector.bodies--; collector.bodies == 0 {
			debug.SetGCPercent(collector.usualPercent)
		}
	}
}
