package limit

import "sync"

// Lane runs expensive work one piece at a time, which bounds its memory and
// leaves the other cores to everybody else. Owners take turns, so one with much
// of it waits behind its own.
type Lane struct {
	owners sync.Map // of *sync.Mutex
	turn   chan struct{}
}

// NewLane returns an empty Lane.
func NewLane() *Lane { return &Lane{turn: make(chan struct{}, 1)} }

// Enter waits for the owner's turn.
func (l *Lane) Enter(ownerID string) (leave func()) {
	entry, _ := l.owners.LoadOrStore(ownerID, new(sync.Mutex))
	own := entry.(*sync.Mutex)
	own.Lock()
	l.turn <- struct{}{}
	return func() {
		<-l.turn
		own.Unlock()
	}
}
