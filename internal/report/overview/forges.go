package overview

import (
	"github.com/switchboard/switchboard/internal/work/forge"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// forgeTroubles is the hooks at forges through which work is being lost, or may be.
func forgeTroubles(hooks []forge.HookStatus) (items []Item) {
	for _, h := range hooks {
		path := "webhooks/" + h.WebhookID
		if h.Deleted {
			if h.Problem != "" {
				items = append(items, item("forge", "A deleted webhook's hook may still be at "+h.Repo, h.Problem, "settings/notifications/connections"))
			}
			continue
		}
		if h.Problem != "" {
			items = append(items, item("forge", "The hook at "+h.Repo+" is out of step", h.Problem, path))
		}
		if h.RecoveryError != "" {
			items = append(items, item("forge", "Failed deliveries from "+h.Repo+" cannot be recovered now", h.RecoveryError, path))
		}
		if h.GivenUp > 0 {
			lost := some(queue.Tally{Count: h.GivenUp}, "delivery", "deliveries")
			items = append(items, item("forge", "Gave up on "+lost+" from "+h.Repo, "see Recent Deliveries in the hook's settings at GitHub", path))
		}
	}
	return items
}
