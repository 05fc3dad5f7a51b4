package intake

import "sync"

// slowLane runs expensive rules one at a time, which bounds their memory and
// leaves the other cores to everybody else. Owners take turns, so one with many
// such deliveries waits behind its own. Waiting is no fault: rules have no clock.
type slowLane struct {
	owners sync.Map // of *sync.Mutex
	turn   chan struct{}
}

func (l *slowLane) enter(ownerID string) (leave func()) {
	entry, _ := l.owners.LoadOrStore(ownerID, new(sync.Mutex))
	own := entry.(*sync.Mutex)
	own.Lock()
	l.turn <- struct{}{}
	return func() {
		<-l.turn
		own.Unlock()
	}
}
