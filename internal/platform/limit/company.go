package limit

import (
	"sync"
	"time"
)

const (
	// lately is how long after a call its owner still counts as company.
	lately = time.Second
	// restFactor leaves an owner in company a quarter of the time at a bound.
	restFactor = 3
	// A shorter rest would cost more than the work that earned it. The longest keeps a
	// turn that mostly waited, for the database or for another bound, from being paid for in full.
	shortestRest, longestRest = 3 * time.Millisecond, 500 * time.Millisecond
)

// Company knows whether an owner has the server to themselves. Go has no priorities, so
// turns alone let one owner's heavy work keep every core busy, and each step of another's
// small call then queues behind it. In company, heavy work rests instead.
//
// It goes by real time, as the cores do. A nil Company is never anyone's.
type Company struct {
	// PersonOf, if set before the first call, keeps a person and their teams from being each other's company.
	PersonOf func(ownerID string) string

	mu sync.Mutex
	// last called most lately, and before is the latest other person.
	last, before visit
}

type visit struct {
	personID string
	at       time.Time
}

func (c *Company) personOf(ownerID string) string {
	if c.PersonOf == nil {
		return ownerID
	}
	return c.PersonOf(ownerID)
}

// Calls notes a request of an owner's.
func (c *Company) Calls(ownerID string) {
	if c == nil {
		return
	}
	personID, now := c.personOf(ownerID), time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.last.personID != personID {
		c.before = c.last
	}
	c.last = visit{personID, now}
}

// Rest returns how long an owner should rest after a turn that took so long.
func (c *Company) Rest(ownerID string, took time.Duration) time.Duration {
	if restFactor*took < shortestRest || !c.Keeps(ownerID) {
		return 0
	}
	return min(restFactor*took, longestRest)
}

// Keeps reports whether another owner has called lately.
func (c *Company) Keeps(ownerID string) bool {
	if c == nil {
		return false
	}
	personID := c.personOf(ownerID)
	c.mu.Lock()
	defer c.mu.Unlock()
	other := c.last
	if other.personID == personID {
		other = c.before
	}
	return time.Since(other.at) <= lately
}
