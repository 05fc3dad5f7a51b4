package hook

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

// ChangeInput is new settings for a hook. What is left out stays as it is.
type ChangeInput struct {
	Ref
	Name           string   `json:"name,omitempty" doc:"A new name."`
	URL            string   `json:"url,omitempty" doc:"Where to POST. The secret stays."`
	HidePath       bool     `json:"hide_path,omitempty" doc:"Never show this URL's path, which holds a token."`
	Queues         []string `json:"queues,omitzero" maxItems:"32" doc:"Only for these queues. Empty is all that the endpoint may drain."`
	IgnorePresence *bool    `json:"ignore_presence,omitempty" doc:"Call it even while the endpoint is out."`
	Remind         *bool    `json:"remind,omitempty" doc:"Call it again while work waits with nothing claimed."`
}

// Change alters a hook. It may now hear of work that it did not, so a catch-up becomes due.
func (h *Hooks) Change(ctx context.Context, who access.Caller, in ChangeInput) (_ Hook, err error) {
	if in.URL != "" {
		if in.URL, err = h.Client.Check(ctx, "url", in.URL); err != nil {
			return Hook{}, err
		}
	}
	return h.change(ctx, who, in.Ref, func(tx *db.Tx, r *row, now time.Time) error {
		if r.subscribed() {
			return errSubscribed
		}
		if _, err := r.setName(ctx, tx, cmp.Or(in.Name, r.name)); err != nil {
			return err
		}
		if in.Queues != nil {
			if err := r.setFilter(in.Queues); err != nil {
				return err
			}
		}
		if in.URL != "" {
			if secret.IsLost(r.sealedURL) {
				return errURLLost
			}
			h.Box.RequireCurrentKey(tx)
			r.shownURL, r.sealedURL = egress.Redact(in.URL), h.Box.Seal(urlSeal(r.id), in.URL)
		}
		if in.HidePath {
			r.shownURL = egress.RedactPath(r.shownURL)
		}
		r.ignorePresence, r.remind = *cmp.Or(in.IgnorePresence, &r.ignorePresence), *cmp.Or(in.Remind, &r.remind)
		tx.Exec(`UPDATE notify_hooks SET name = $2, url = $3, sealed_url = $4, queues = $5, ignore_presence = $6, remind = $7 WHERE id = $1`,
			r.id, r.name, r.shownURL, r.sealedURL, db.JSON(&r.filter), r.ignorePresence, r.remind)
		if r.enabled() {
			r.planCatchUp(always, now)
		}
		return nil
	})
}

// URL returns a hook's whole URL, whoever owns it.
func (h *Hooks) URL(ctx context.Context, hookID string) (string, error) {
	r, err := read(ctx, h.DB, hookID)
	if err != nil {
		return "", db.Or(err, fault.Missing("notify hook"))
	}
	return h.Box.Open(urlSeal(r.id), r.sealedURL)
}

// setName returns how many other hooks the endpoint has.
func (r *row) setName(ctx context.Context, tx *db.Tx, asked string) (int, error) {
	others, err := db.Values[string](ctx, tx, `SELECT name FROM notify_hooks WHERE endpoint_id = $1 AND id <> $2`, r.endpointID, r.id)
	if err == nil {
		r.name, err = endpoint.FreeName(asked, "hook", others)
	}
	return len(others), err
}

func (r *row) setFilter(queues []string) (err error) {
	r.filter = []string{}
	for _, name := range queues {
		if name, err = (endpoint.Endpoint{Queues: r.granted}).Queue("queues", name); err != nil {
			return err
		}
		if !slices.Contains(r.filter, name) {
			r.filter = append(r.filter, name)
		}
	}
	return nil
}
