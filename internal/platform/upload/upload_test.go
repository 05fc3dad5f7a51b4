package upload

import (
	"slices"
	"testing"
	"testing/synctest"
)

// crowd notes whose bodies get into memory, in order.
type crowd struct {
	t      *testing.T
	reader Reader
	in     chan string
	leave  chan struct{}
}

func newCrowd(t *testing.T) crowd {
	return crowd{t, NewReader(), make(chan string, 100), make(chan struct{})}
}

// send returns once each body is in memory or waits for it.
func (c crowd) send(ownerID string, bodies int, size int64) {
	for range bodies {
		go func() {
			if release, err := c.reader.Reserve(c.t.Context(), ownerID, size); err == nil {
				c.in <- ownerID
				select {
				case <-c.leave:
				case <-c.t.Context().Done():
				}
				release()
			}
		}()
		synctest.Wait()
	}
}

func (c crowd) admitted() (owners []string) {
	for synctest.Wait(); len(c.in) > 0; {
		owners = append(owners, <-c.in)
	}
	return owners
}

func TestAUsualBodyWaitsBehindNoOtherOwnersBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t)
		c.send("busy", 6, Max)
		c.send("other", 1, Max)
		c.send("busy", 20, Usual)
		c.admitted()
		c.send("other", 1, Usual)
		if got := c.admitted(); !slices.Equal(got, []string{"other"}) {
			t.Errorf("admitted %q", got)
		}
	})
}

func TestOwnersTakeTurnsWithHugeBodies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t)
		c.send("busy", 6, Max)
		c.send("other", 1, Max)
		c.leave <- struct{}{}
		if got := c.admitted(); !slices.Equal(got, []string{"busy", "other"}) {
			t.Errorf("admitted %q", got)
		}
	})
}
