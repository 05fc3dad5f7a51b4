package upload

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	// freeDisk is how much of a body may arrive without a slot. Few real ones are larger.
	freeDisk = 1 << 20
	// slotsPerKey bounds the disk that unverified requests to one URL can fill,
	// and how many of them can wait for memory ahead of anybody else's.
	slotsPerKey = 8
)

// slots makes the rest of a key's largest bodies wait in their senders' buffers.
type slots struct {
	mu    sync.Mutex
	byKey map[string]*keySlots
}

type keySlots struct {
	free  *semaphore.Weighted
	users int
}

func (s *slots) take(ctx context.Context, key string) (release func(), err error) {
	s.mu.Lock()
	k := s.byKey[key]
	if k == nil {
		k = &keySlots{free: semaphore.NewWeighted(slotsPerKey)}
		s.byKey[key] = k
	}
	k.users++
	s.mu.Unlock()
	leave := func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if k.users--; k.users == 0 {
			delete(s.byKey, key)
		}
	}
	if err := acquire(ctx, k.free, 1); err != nil {
		leave()
		return nil, err
	}
	return func() {
		k.free.Release(1)
		leave()
	}, nil
}
