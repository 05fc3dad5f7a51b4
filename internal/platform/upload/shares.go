package upload

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

// longestWait is long because most senders never retry, and a body that has
// arrived is stored even if its sender has stopped waiting.
const longestWait = 2 * time.Minute

// shares gives every key the same amount of something.
type shares struct {
	each  int64
	mu    sync.Mutex
	byKey map[string]*share
}

type share struct {
	free  *semaphore.Weighted
	users int
}

func newShares(each int64) *shares { return &shares{each: each, byKey: map[string]*share{}} }

func (s *shares) take(ctx context.Context, key string, n int64) (release func(), err error) {
	s.mu.Lock()
	k := s.byKey[key]
	if k == nil {
		k = &share{free: semaphore.NewWeighted(s.each)}
		s.byKey[key] = k
	}
	k.users++
	s.mu.Unlock()
	leave := func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		k.users--
		if k.users == 0 {
			delete(s.byKey, key)
		}
	}
	if err := acquire(ctx, k.free, n); err != nil {
		leave()
		return nil, err
	}
	return func() {
		k.free.Release(n)
		leave()
	}, nil
}

// budget is memory that owners share. A body takes from its owner's share first,
// so an owner's backlog waits behind itself and not in the common queue.
type budget struct {
	owners *shares
	all    *semaphore.Weighted
}

func newBudget(total, perOwner int64) budget {
	return budget{newShares(perOwner), semaphore.NewWeighted(total)}
}

func (b budget) take(ctx context.Context, ownerID string, n int64) (release func(), err error) {
	n = min(n, b.owners.each)
	releaseOwn, err := b.owners.take(ctx, ownerID, n)
	if err != nil {
		return nil, err
	}
	if err := acquire(ctx, b.all, n); err != nil {
		releaseOwn()
		return nil, err
	}
	return func() {
		b.all.Release(n)
		releaseOwn()
	}, nil
}

func acquire(ctx context.Context, from *semaphore.Weighted, n int64) error {
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	if from.Acquire(ctx, n) != nil {
		return &fault.Error{Code: fault.Unavailable, Message: "too many large bodies at once", RetryAfter: 30 * time.Second}
	}
	return nil
}
