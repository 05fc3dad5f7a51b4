package intake

import (
	"context"
	"sync"

	"github.com/switchboard/switchboard/internal/fault"
	"github.com/switchboard/switchboard/internal/webhook"
)

// maxCached bounds the cache, where a deleted webhook would otherwise stay for ever.
const maxCached = 10_000

// cache saves each delivery a query. Nothing invalidates it: see accept for
// why an old entry does no harm.
type cache struct {
	webhooks *webhook.Webhooks
	mu       sync.RWMutex
	byID     map[string]*webhook.Stored
}

// at returns the webhook that an ingest URL leads to. If only the token is
// wrong, it returns the webhook with the error.
func (c *cache) at(ctx context.Context, webhookID, token string) (*webhook.Stored, error) {
	c.mu.RLock()
	w := c.byID[webhookID]
	c.mu.RUnlock()
	if w != nil && c.webhooks.CheckURL(w, token) == nil {
		return w, nil
	}
	w, err := c.reload(ctx, webhookID)
	if err != nil {
		return nil, err
	}
	return w, c.webhooks.CheckURL(w, token)
}

func (c *cache) reload(ctx context.Context, webhookID string) (*webhook.Stored, error) {
	w, err := c.webhooks.Load(ctx, webhookID)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err == nil && c.byID[w.ID] != nil && c.byID[w.ID].Version == w.Version:
		return c.byID[w.ID], nil // its rules are compiled already
	case err == nil:
		if c.byID == nil || len(c.byID) >= maxCached {
			c.byID = map[string]*webhook.Stored{}
		}
		c.byID[w.ID] = w
	case fault.Is(err, fault.NotFound):
		delete(c.byID, webhookID)
	}
	return w, err
}
