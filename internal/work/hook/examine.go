package hook

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

// Examined is a hook of any owner, for the operator's checks.
type Examined struct {
	Hook
	Slug string
	// Target is the whole URL, which may hold a token. It is empty if its seal does not open.
	Target string
	// WhyDisabled goes on from "because".
	WhyDisabled string
	ByOwner     bool
}

// Examine returns every hook. It only reads.
func Examine(ctx context.Context, q db.Querier, box *secret.Box, now time.Time) (all []Examined, err error) {
	rows, err := db.All(ctx, q, (*row).fields, selectHooks+`ORDER BY h.id`)
	for _, r := range rows {
		target, _ := box.Open(urlSeal(r.id), r.sealedURL)
		all = append(all, Examined{r.view(now), r.slug, target, r.whyDisabled(), r.disabledReason == byOwner})
	}
	return all, err
}
