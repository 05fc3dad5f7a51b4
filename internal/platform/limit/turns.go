package limit

import "sync"

// Turns lets each key do one thing at a time. Keys are never forgotten, so they
// must be few, as owners are.
type Turns struct {
	keys sync.Map // of *sync.Mutex
}

// Enter waits until nothing else of the key's is under way.
func (t *Turns) Enter(key string) (leave func()) {
	entry, _ := t.keys.LoadOrStore(key, new(sync.Mutex))
	own := entry.(*sync.Mutex)
	own.Lock()
	return own.Unlock
}

// Serial runs expensive work one piece at a time, which bounds its memory and
// leaves the other cores to everybody else. Owners take turns, so one with much
// of it waits behind its own.
type Serial struct {
	owners Turns
	turn   chan struct{}
}

// NewSerial returns an empty Serial.
func NewSerial() *Serial { return &Serial{turn: make(chan struct{}, 1)} }

// Enter waits for the owner's turn.
func (l *Serial) Enter(ownerID string) (leave func()) {
	leaveOwn := l.owners.Enter(ownerID)
	l.turn <- struct{}{}
	return func() {
		<-l.turn
		leaveOwn()
	}
}
