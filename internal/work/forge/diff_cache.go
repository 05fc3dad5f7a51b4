package forge

import (
	"context"
	"slices"
	"sync"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/limit"
)

const (
	cachedBytes, cachedDiffs = 4 * maxDiff, 256
	diffsAtOnce              = 4
)

// diffCache keeps the latest diffs for their further pages. A todo's never changes, so nothing invalidates it.
type diffCache struct {
	// An owner fetches one at a time, so that a slow forge holds one place at most.
	fetching limit.Turns

	mu   sync.Mutex
	kept []wholeDiff // the oldest first
	size int
}

func (c *diffCache) get(ctx context.Context, ownerID, todoID string, fetch func() (wholeDiff, error)) (wholeDiff, error) {
	if d, found := c.find(todoID); found {
		return d, nil
	}
	leave, err := c.fetching.Take(ctx, ownerID, 1)
	if err != nil {
		return wholeDiff{}, fault.New(fault.Unavailable, "other diffs are still being fetched; try again")
	}
	defer leave()
	if d, found := c.find(todoID); found {
		return d, nil
	}
	d, err := fetch()
	if err == nil {
		c.put(d)
	}
	return d, err
}

func (c *diffCache) find(todoID string) (wholeDiff, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, d := range c.kept {
		if d.todoID == todoID {
			return d, true
		}
	}
	return wholeDiff{}, false
}

func (c *diffCache) put(d wholeDiff) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kept, c.size = append(c.kept, d), c.size+len(d.text)
	for c.size > cachedBytes || len(c.kept) > cachedDiffs {
		c.size -= len(c.kept[0].text)
		c.kept = slices.Delete(c.kept, 0, 1)
	}
}
