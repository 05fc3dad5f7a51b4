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

// Pulse is a replica's entry in its database. A copy of that database lacks the
// entry or, within seconds, lags behind it.
type Pulse struct {
	Replica string
	Beat    int
}

// Pulse returns this replica's.
func (d *Dispatcher) Pulse(ctx context.Context) (Pulse, error) {
	return readPulse(ctx, d.DB, d.replica.id)
}

// In reports whether q is the database in which the pulse was taken.
func (p Pulse) In(ctx context.Context, q db.Querier) (bool, error) {
	here, err := readPulse(ctx, q, p.Replica)
	return err == nil && here.Beat >= p.Beat, db.Or(err, nil)
}

func readPulse(ctx context.Context, q db.Querier, replicaID string) (Pulse, error) {
	beat, err := db.Value[int](ctx, q, `SELECT beat FROM replicas WHERE id = $1`, replicaID)
	return Pulse{replicaID, beat}, err
}
