package testbed

import (
	"time"

	"github.com/jonboulle/clockwork"
)

// Freeze is Advance for a time in which no server could serve, though none was restarted.
func (b *Bed) Freeze(d time.Duration) {
	b.T.Helper()
	b.Clock.Advance(d)
	for _, s := range b.servers {
		if err := s.Thaw(b.T.Context()); err != nil {
			b.T.Fatal(err)
		}
	}
}

// Skewed is a clock that is ahead of another.
type Skewed struct {
	clockwork.Clock
	By time.Duration
}

// Now is the other clock's, and By more.
func (s Skewed) Now() time.Time { return s.Clock.Now().Add(s.By) }

// Since goes by Now.
func (s Skewed) Since(t time.Time) time.Duration { return s.Now().Sub(t) }

// Until goes by Now.
func (s Skewed) Until(t time.Time) time.Duration { return t.Sub(s.Now()) }
