package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
)

// listedLate is how far each look goes back over the last, since GitHub lists a delivery only some time after it.
const listedLate = 15 * time.Minute

// delivery is one try by GitHub. Every try of an event has the same GUID.
type delivery struct {
	ID          int64     `json:"id"`
	GUID        string    `json:"guid"`
	DeliveredAt time.Time `json:"delivered_at"`
	Redelivery  bool      `json:"redelivery"`
	StatusCode  int       `json:"status_code"`
	Event       string    `json:"event"`
}

var nextLink = regexp.MustCompile(`<[^>?]*\?([^>]*)>\s*;\s*rel="next"`)

// nextPage returns the query of the next page's link, or nil. The rest of the link is never used.
func nextPage(h http.Header) url.Values {
	link := nextLink.FindStringSubmatch(strings.Join(h.Values("Link"), ","))
	if link == nil {
		return nil
	}
	query, _ := url.ParseQuery(link[1]) // what parses is used
	return query
}

// look stores the failures since the last look, and returns the GUIDs that got through.
// When nothing much has happened that takes one call.
func (k *Keeper) look(ctx context.Context, p hookList, h kept) (passed map[string]bool, err error) {
	passed = map[string]bool{}
	var failed []delivery
	since, newest := h.readTo.Add(-listedLate), h.readTo
	visited := map[string]bool{}
	for cursor := ""; !visited[cursor]; {
		visited[cursor] = true
		query := url.Values{"per_page": {"100"}}
		if cursor != "" {
			query.Set("cursor", cursor)
		}
		var page []delivery
		res, err := p.Do(ctx, p.call(http.MethodGet, fmt.Sprintf("/%d/deliveries?%s", h.hookID, query.Encode()), nil, &page))
		if err != nil {
			return nil, err
		}
		for _, d := range page {
			if d.DeliveredAt.After(newest) {
				newest = d.DeliveredAt
			}
			switch {
			case d.StatusCode >= http.StatusOK && d.StatusCode < http.StatusMultipleChoices:
				passed[d.GUID] = true
			case !d.Redelivery && d.Event != "ping" && !d.DeliveredAt.Before(since) && !d.DeliveredAt.Before(h.oursSince):
				failed = append(failed, d)
			}
		}
		if len(page) > 0 && page[len(page)-1].DeliveredAt.Before(since) {
			break
		}
		cursor = nextPage(res.Header).Get("cursor")
		if err := k.renew(ctx, h); err != nil {
			return nil, err
		}
	}
	now := db.Now(k.Clock)
	return passed, k.DB.Tx(ctx, func(tx *db.Tx) error {
		// What the next look can still see stays, or it would be taken for a new failure.
		tx.Exec(`DELETE FROM forge_failures WHERE webhook_id = $1 AND state <> 'open' AND changed_at < $2 AND failed_at < $3`, h.webhookID, now.Add(-Remembered), since)
		for _, d := range failed {
			if !passed[d.GUID] {
				tx.Exec(`INSERT INTO forge_failures (webhook_id, guid, delivery_id, failed_at, state, asks, changed_at)
					VALUES ($1, $2, $3, $4, 'open', 0, $5) ON CONFLICT DO NOTHING`, h.webhookID, d.GUID, d.ID, d.DeliveredAt, now)
			}
		}
		tx.Exec(`UPDATE forge_hooks SET read_to = $2, looked_at = $3 WHERE webhook_id = $1`, h.webhookID, newest, now)
		return nil
	})
}
