package event

import (
	"context"
	"math"

	"github.com/switchboard/switchboard/internal/platform/db"
)

// WholePayload returns all of an event's payload, whoever owns it.
func WholePayload(ctx context.Context, q db.Querier, eventID string) ([]byte, error) {
	return readPayload(ctx, q, eventID, 0, math.MaxInt32)
}
