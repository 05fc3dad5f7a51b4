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
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/signature"
)

const (
	shortestLife = time.Minute
	usualLife    = 24 * time.Hour
	// longestLife also answers a wish for no expiry, so that no abandoned subscription keeps its place for good.
	longestLife = 7 * 24 * time.Hour
	// subscriptionOverlap is how long a replaced secret still signs. The client has had the new one from the start.
	subscriptionOverlap = 10 * time.Minute
)

// SubscribeInput asks for a subscription, or for more time for one.
type SubscribeInput struct {
	Key
	Secret string
	// LifeMS is what the client suggests, if it does.
	LifeMS *float64
}

func (in SubscribeInput) life() time.Duration {
	if in.LifeMS == nil {
		return usualLife
	}
	return time.Duration(min(max(*in.LifeMS, float64(shortestLife.Milliseconds())), float64(longestLife.Milliseconds()))) * time.Millisecond
}

// Subscribed is the result of events/subscribe.
type Subscribed struct {
	ID            string    `json:"id"`
	RefreshBefore time.Time `json:"refreshBefore"`
	// Nothing is replayed, so these two stay null and false.
	Cursor    *string `json:"cursor"`
	Truncated bool    `json:"truncated"`
	// Status is how a subscription stood before its refresh.
	Status *DeliveryStatus `json:"deliveryStatus,omitempty"`
}

// DeliveryStatus is a hook's health in the extension's words.
type DeliveryStatus struct {
	Active bool `json:"active"`
	// LastDeliveryAt is known only while the last delivery is one that succeeded.
	LastDeliveryAt time.Time `json:"lastDeliveryAt,omitzero"`
	LastError      *string   `json:"lastError"`
}

func (h *health) deliveryStatus() *DeliveryStatus {
	if h.lastError == "" {
		return &DeliveryStatus{Active: h.enabled(), LastDeliveryAt: h.lastAttemptAt}
	}
	return &DeliveryStatus{Active: h.enabled(), LastError: new(category(h.lastError))}
}

// Subscribe makes the caller's subscription with that key, or refreshes it. A URL
// that the caller has no subscription for must first answer a challenge.
func (h *Hooks) Subscribe(ctx context.Context, who access.Caller, in SubscribeInput) (out Subscribed, err error) {
	r, err := in.describe(who)
	if err != nil {
		return out, err
	}
	if !signature.IsStandardSecret(in.Secret) {
		return out, fault.Invalid("delivery.secret", "must be whsec_ followed by the standard base64 of 24 to 64 random bytes, with no space or line end")
	}
	if err := cmp.Or(r.setFilter(r.filter), h.roomAfter(0)); err != nil {
		return out, err
	}
	if err := h.admitCallback(ctx, &r, in); err != nil {
		return out, err
	}
	err = h.DB.Tx(ctx, func(tx *db.Tx) error {
		// The challenge took a while, in which the caller's access may have ended.
		e, err := h.Endpoints.Lock(ctx, tx, r.endpointID)
		if err != nil {
			return err
		}
		if !e.StillAdmits(who) || !r.allowedBy(&e) {
			return fault.New(fault.Forbidden, "this endpoint's token or grants changed during the call")
		}
		now := db.Now(h.Clock)
		live, err := h.lockSubscriptions(ctx, tx, e.ID)
		if err != nil {
			return err
		}
		out = Subscribed{ID: r.name, RefreshBefore: now.Add(in.life()).Truncate(time.Millisecond)}
		if i := slices.IndexFunc(live, r.isSame); i >= 0 {
			out.Status = live[i].deliveryStatus()
			return h.refresh(tx, &live[i], in.Secret, now, out.RefreshBefore)
		}
		r.id, r.createdAt, r.refreshBefore = id.New("nh", now), now, out.RefreshBefore
		r.shownURL = egress.RedactPath(in.url()) // a client has no way to say that the path holds a token
		h.count(tx, stepCreated)
		return h.add(ctx, tx, &r, r.name, in.url(), in.Secret)
	})
	return out, err
}

// admitCallback challenges the URL, unless a subscription of the same caller shows that it
// has answered before. It calls nobody for a subscription that there is no room for.
func (h *Hooks) admitCallback(ctx context.Context, r *row, in SubscribeInput) error {
	hooks, err := ofEndpoint(ctx, h.DB, r.endpointID)
	hooks = slices.DeleteFunc(hooks, func(other row) bool { return other.lapsed(h.Clock.Now()) })
	if err != nil || slices.ContainsFunc(hooks, r.isSame) {
		return err
	}
	if err := h.roomAfter(len(hooks)); err != nil {
		return err
	}
	if slices.ContainsFunc(hooks, func(other row) bool {
		return other.subscribed() && other.grantID == r.grantID && h.urlOf(&other) == in.url()
	}) {
		return nil
	}
	return h.challenge(ctx, r, in.url(), in.Secret)
}

// refresh takes the call as a sign of life, and so ends a rest after failures. It keeps
// their count, or a client that refreshes often would hide a dead receiver from its owner.
func (h *Hooks) refresh(tx *db.Tx, r *row, plain string, now, until time.Time) error {
	switch {
	case r.disabledReason == byOwner:
		return fault.New(fault.Forbidden, "the endpoint's owner has disabled this subscription; they can enable it with: switchboard hook enable %s", r.id)
	case !r.enabled():
		r.enable(now)
	case r.failures > 0:
		r.pausedUntil, r.catchUpAt = time.Time{}, now
	}
	if old, err := h.Box.Open(r.id, r.secrets.Current); err != nil || old != plain {
		r.secrets.Retire(secret.Rotation{}, now, now.Add(subscriptionOverlap))
		h.setSecret(tx, r, plain, now)
	}
	r.save(tx)
	tx.Exec(`UPDATE notify_hooks SET refresh_before = $2 WHERE id = $1`, r.id, until)
	h.count(tx, stepRefreshed)
	return nil
}

// Unsubscribe removes the caller's subscription with that key.
func (h *Hooks) Unsubscribe(ctx context.Context, who access.Caller, key Key) error {
	r, err := key.describe(who)
	if err != nil {
		return err
	}
	return h.DB.Tx(ctx, func(tx *db.Tx) error {
		live, err := h.lockSubscriptions(ctx, tx, r.endpointID)
		i := slices.IndexFunc(live, r.isSame)
		if err != nil || i < 0 {
			return cmp.Or[error](err, ErrNoSubscription)
		}
		live[i].delete(tx)
		h.count(tx, stepUnsubscribed)
		return nil
	})
}

// lockSubscriptions returns an endpoint's live subscriptions, and removes those that have lapsed.
func (h *Hooks) lockSubscriptions(ctx context.Context, tx *db.Tx, endpointID string) (live []row, err error) {
	rows, err := db.All(ctx, tx, (*row).fields, selectHooks+`WHERE h.endpoint_id = $1 AND h.event <> '' ORDER BY h.id FOR UPDATE OF h`, endpointID)
	for _, r := range rows {
		if r.lapsed(h.Clock.Now()) {
			r.delete(tx)
			h.count(tx, stepExpired)
		} else {
			live = append(live, r)
		}
	}
	return live, err
}

func (r *row) isSame(other row) bool { return other.subscribed() && other.name == r.name }

// allowedBy reports whether the endpoint's grants would let the subscription be made now.
func (r *row) allowedBy(e *endpoint.Endpoint) bool {
	return slices.Contains(e.Verbs, subscribeVerb) && within(r.filter, e.Queues)
}

func within(some, all []string) bool {
	return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
}

// urlOf is empty if the seal does not open.
func (h *Hooks) urlOf(r *row) string {
	url, _ := h.Box.Open(urlSeal(r.id), r.sealedURL)
	return url
}

func (h *Hooks) count(tx *db.Tx, step string) {
	tx.AfterCommit(h.metrics.subscriptions.WithLabelValues(step).Inc)
}
