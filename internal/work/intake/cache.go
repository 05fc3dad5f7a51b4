package intake

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/door"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// maxCached bounds the cache, in bytes. That is about 3,750 webhooks with no
// rules, or 300 with ten each.
const maxCached = 12 << 20

// cache saves each delivery a query, and compiling its rules. Nothing
// invalidates it: see accept for why an old entry does no harm.
type cache struct {
	webhooks *webhook.Webhooks
	door     *door.Door
	mu       sync.RWMutex
	byID     map[string]cached
	byOwner  map[string]*share
	size     int
}

type cached struct {
	*webhook.Stored
	size int // as it was counted
}

// share is an owner's part of the cache.
type share struct {
	ids  []string // the oldest first
	size int
}

// at returns the webhook that an ingest URL leads to. If only the token is
// wrong, it returns the webhook with the error.
func (c *cache) at(ctx context.Context, r *http.Request, webhookID, token string) (*webhook.Stored, error) {
	c.mu.RLock()
	w := c.byID[webhookID].Stored
	c.mu.RUnlock()
	if w != nil && c.webhooks.CheckURL(w, token) == nil {
		return w, nil
	}
	w, err := c.reloadFor(ctx, r, webhookID)
	if err != nil {
		return nil, err
	}
	return w, c.webhooks.CheckURL(w, token)
}

// reloadFor is reload for a request that may be a stranger's.
func (c *cache) reloadFor(ctx context.Context, r *http.Request, webhookID string) (w *webhook.Stored, err error) {
	c.door.LookUp(r, func() { w, err = c.reload(ctx, webhookID) })
	return w, err
}

func (c *cache) reload(ctx context.Context, webhookID string) (*webhook.Stored, error) {
	w, err := c.webhooks.Load(ctx, webhookID)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch have := c.byID[webhookID].Stored; {
	case err == nil && have != nil && have.Version == w.Version:
		return have, nil // its rules are compiled already
	case err == nil:
		c.put(w)
	case fault.Is(err, fault.NotFound):
		c.remove(webhookID)
	}
	return w, err
}

// grew counts w again, if it is in the cache.
func (c *cache) grew(w *webhook.Stored) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byID[w.ID].Stored == w {
		c.put(w)
	}
}

// put makes room at the cost of whoever holds the most, so an owner within an
// equal share never loses an entry to another.
func (c *cache) put(w *webhook.Stored) {
	if c.byID == nil {
		c.byID, c.byOwner = map[string]cached{}, map[string]*share{}
	}
	c.remove(w.ID)
	entry, own := cached{w, w.Size()}, cmp.Or(c.byOwner[w.OwnerID], &share{})
	c.byID[w.ID], c.byOwner[w.OwnerID] = entry, own
	own.ids = append(own.ids, w.ID)
	own.size += entry.size
	for c.size += entry.size; c.size > maxCached; {
		most := own
		for _, h := range c.byOwner {
			if h.size > most.size {
				most = h
			}
		}
		c.remove(most.ids[0])
	}
}

func (c *cache) remove(webhookID string) {
	entry, found := c.byID[webhookID]
	if !found {
		return
	}
	delete(c.byID, webhookID)
	c.size -= entry.size
	own := c.byOwner[entry.OwnerID]
	own.size -= entry.size
	own.ids = slices.DeleteFunc(own.ids, func(id string) bool { return id == webhookID })
	if len(own.ids) == 0 {
		delete(c.byOwner, entry.OwnerID)
	}
}
