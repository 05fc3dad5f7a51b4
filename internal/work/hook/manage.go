package hook

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/limit"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/seen"
	"github.com/switchboard/switchboard/internal/platform/signature"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// Config is what Hooks is made of.
type Config struct {
	DB        *db.DB
	Clock     clockwork.Clock
	Log       *slog.Logger
	Metrics   prometheus.Registerer
	Box       *secret.Box
	Client    *egress.Client
	Endpoints *endpoint.Endpoints
	Queue     *queue.Queue
	Outbox    *outbox.Outbox
	// PerEndpoint is the ceiling. 0 turns hooks off, existing ones too.
	PerEndpoint int
	// GrantsInForce returns those of the OAuth grants that still give access.
	GrantsInForce func(ctx context.Context, grantIDs []string) ([]string, error)
}

// Hooks is the notify hooks of one instance.
type Hooks struct {
	Config
	metrics metrics
	// challenges bounds the checks of callbacks, by owner and host.
	challenges *limit.Rate
	// farewells waits for the Dispatcher.
	farewells chan farewell
}

// New returns the hooks stored in c.DB. Nothing is sent until Dispatch is called.
func New(c Config) *Hooks {
	return &Hooks{c, newMetrics(c.Metrics), limit.New(challengesPerSecond, ""), make(chan farewell, maxFarewells)}
}

func (h *Hooks) off() bool { return h.PerEndpoint == 0 }

// roomAfter refuses one more hook for an endpoint that has so many.
func (h *Hooks) roomAfter(hooks int) error {
	switch {
	case h.off():
		return fault.New(fault.CeilingExceeded, "the operator has turned notify hooks off with SWITCHBOARD_NOTIFY_HOOK_MAX=0")
	case hooks >= h.PerEndpoint:
		return fault.New(fault.CeilingExceeded, "this endpoint has %d notify hooks; delete one, or have the operator raise SWITCHBOARD_NOTIFY_HOOK_MAX", hooks)
	}
	return nil
}

// add stores a new hook under the name, or a free one. Its endpoint must be locked, and its shownURL set.
func (h *Hooks) add(ctx context.Context, tx *db.Tx, r *row, name, url, plain string) error {
	others, err := r.setName(ctx, tx, name)
	if err := cmp.Or(err, h.roomAfter(others)); err != nil {
		return err
	}
	h.Box.RequireCurrentKey(tx)
	r.sealedURL, r.secrets.Current = h.Box.Seal(urlSeal(r.id), url), h.Box.Seal(r.id, plain)
	r.insert(tx)
	return nil
}

// CreateInput describes a new hook.
type CreateInput struct {
	endpoint.Ref
	Name           string   `json:"name,omitempty" doc:"Unique on the endpoint. The default is hook, hook-2 and so on."`
	URL            string   `json:"url" doc:"Where to POST. It must be https and public, unless the operator allows more."`
	HidePath       bool     `json:"hide_path,omitempty" doc:"Never show the URL's path, which holds a token."`
	Queues         []string `json:"queues,omitempty" maxItems:"32" doc:"Only for these queues. The default is all that the endpoint may drain."`
	IgnorePresence bool     `json:"ignore_presence,omitempty" doc:"Call it even while the endpoint is out."`
	Remind         bool     `json:"remind,omitempty" doc:"Call it again when work has waited 5 min, 20 min, 1 h and 6 h with nothing claimed."`
}

// Created is a hook with the one sight of its secret.
type Created struct {
	Hook
	SigningSecret string `json:"signing_secret" doc:"A Standard Webhooks secret. Shown only now."`
}

// Create adds a hook to an endpoint.
func (h *Hooks) Create(ctx context.Context, who access.Caller, in CreateInput) (Created, error) {
	e, err := h.Endpoints.Get(ctx, who, in.Ref)
	if err != nil {
		return Created{}, err
	}
	if err := h.roomAfter(0); err != nil {
		return Created{}, err
	}
	now := db.Now(h.Clock)
	r := row{id: id.New("nh", now), endpointID: e.ID, granted: e.Queues, ignorePresence: in.IgnorePresence, remind: in.Remind, createdAt: now}
	if err := r.setFilter(in.Queues); err != nil {
		return Created{}, err
	}
	url, err := h.Client.Check(ctx, "url", in.URL)
	if err != nil {
		return Created{}, err
	}
	r.shownURL = egress.Redact(url)
	if in.HidePath {
		r.shownURL = egress.RedactPath(url)
	}
	plain := signature.NewSecret()
	err = h.DB.Tx(ctx, func(tx *db.Tx) error {
		if _, err := h.Endpoints.Lock(ctx, tx, e.ID); err != nil {
			return err
		}
		return h.add(ctx, tx, &r, in.Name, url, plain)
	})
	return Created{r.view(now), plain}, err
}

// List is all of an endpoint's hooks.
type List struct {
	Hooks   []Hook  `json:"hooks"`
	Ceiling Ceiling `json:"ceiling"`
}

// Ceiling is how many hooks an endpoint may have, and has.
type Ceiling struct {
	Max  int `json:"max"`
	Used int `json:"used"`
}

// List returns an endpoint's hooks, oldest first.
func (h *Hooks) List(ctx context.Context, who access.Caller, ref endpoint.Ref) (List, error) {
	e, err := h.Endpoints.Get(ctx, who, ref)
	if err != nil {
		return List{}, err
	}
	rows, err := ofEndpoint(ctx, h.DB, e.ID)
	list := List{make([]Hook, len(rows)), Ceiling{h.PerEndpoint, len(rows)}}
	for i := range rows {
		list.Hooks[i] = rows[i].view(h.Clock.Now())
	}
	return list, err
}

// Disabled is a hook that is not being called.
type Disabled struct {
	ID, Slug string
	// Queues is those that its endpoint may drain.
	Queues []string
	// Why goes on from "because".
	Why     string
	ByOwner bool
	// State is "disabled", or "never called" for one that is enabled and has no queue left.
	State string
}

// Disabled returns those of all an owner's endpoints.
func (h *Hooks) Disabled(ctx context.Context, ownerID string) (found []Disabled, err error) {
	rows, err := db.All(ctx, h.DB, (*row).fields, selectHooks+`WHERE e.owner_id = $1 AND (h.disabled_reason <> '' OR h.queues <> '[]') ORDER BY e.id, h.id`, ownerID)
	for _, r := range rows {
		if !r.enabled() {
			found = append(found, Disabled{r.id, r.slug, r.granted, r.whyDisabled(), r.disabledReason == byOwner, "disabled"})
		} else if len(r.queues()) == 0 {
			found = append(found, Disabled{r.id, r.slug, r.granted, "its endpoint no longer has " + strings.Join(r.filter, " or "), false, "never called"})
		}
	}
	return found, err
}

// Ref picks a hook.
type Ref struct {
	HookID string `json:"hook_id" doc:"The hook's id."`
}

// Get returns one hook.
func (h *Hooks) Get(ctx context.Context, who access.Caller, in Ref) (Hook, error) {
	r, err := read(ctx, h.DB, in.HookID)
	if err == nil && !who.Reaches(r.ownerID, r.endpointID) {
		err = db.ErrNoRows
	}
	if err != nil {
		return Hook{}, db.Or(err, fault.Missing("notify hook"))
	}
	return r.view(h.Clock.Now()), nil
}

// RotateInput asks for a new secret.
type RotateInput struct {
	Ref
	secret.Rotation
}

// Rotated is the result of Rotate.
type Rotated struct {
	Created
	secret.Rotated
}

// Rotate replaces a hook's secret, and signs with both for a day. It also
// enables the hook, unless its owner disabled it.
func (h *Hooks) Rotate(ctx context.Context, who access.Caller, in RotateInput) (out Rotated, err error) {
	out.SigningSecret = signature.NewSecret()
	out.Hook, err = h.revive(ctx, who, in.Ref, func(tx *db.Tx, r *row, now time.Time) error {
		if r.subscribed() {
			return errSubscribed
		}
		out.Rotated = r.secrets.Retire(in.Rotation, now, now.Add(secret.Overlap))
		h.setSecret(tx, r, out.SigningSecret, now)
		if r.disabledReason != byOwner {
			r.enable(now)
		}
		return nil
	})
	return out, err
}

// setSecret follows the retirement of the old one.
func (h *Hooks) setSecret(tx *db.Tx, r *row, plain string, now time.Time) {
	r.rotatedAt = now
	h.Box.RequireCurrentKey(tx)
	tx.Exec(`UPDATE notify_hooks SET prev_secret = $5, secret = $2, prev_secret_until = $3, rotated_at = $4 WHERE id = $1`,
		r.id, h.Box.Seal(r.id, plain), r.secrets.PreviousUntil, now, r.secrets.Previous)
}

// Enable is the owner's way to start a hook again, whatever stopped it.
func (h *Hooks) Enable(ctx context.Context, who access.Caller, in Ref) (Hook, error) {
	return h.revive(ctx, who, in, func(_ *db.Tx, r *row, now time.Time) error {
		r.enable(now)
		return nil
	})
}

var (
	errURLLost    = fault.New(fault.Conflict, "the hook's URL was %v; delete the hook, and add it again", secret.ErrLost)
	errSubscribed = fault.New(fault.Conflict, "this hook is an MCP Events subscription, whose settings and secret only its client can change; it can be disabled or deleted")
)

// revive is change for what would start a hook again, which one with no URL cannot be.
func (h *Hooks) revive(ctx context.Context, who access.Caller, in Ref, fn func(*db.Tx, *row, time.Time) error) (Hook, error) {
	return h.change(ctx, who, in, func(tx *db.Tx, r *row, now time.Time) error {
		if secret.IsLost(r.sealedURL) {
			return errURLLost
		}
		return fn(tx, r, now)
	})
}

// Disable is the owner's way to stop a hook until they enable it.
func (h *Hooks) Disable(ctx context.Context, who access.Caller, in Ref) (Hook, error) {
	return h.change(ctx, who, in, func(tx *db.Tx, r *row, now time.Time) error {
		if r.enabled() {
			tx.AfterCommit(h.metrics.disabled.WithLabelValues(byOwner).Inc)
		}
		r.disable(byOwner, now)
		return nil
	})
}

// Delete removes a hook. A delivery that is under way makes no further attempt.
func (h *Hooks) Delete(ctx context.Context, who access.Caller, in Ref) error {
	_, err := h.change(ctx, who, in, func(tx *db.Tx, r *row, _ time.Time) error {
		if r.subscribed() {
			h.terminate(tx, r, "The subscription was deleted")
		} else {
			r.delete(tx)
		}
		return nil
	})
	return err
}

func (h *Hooks) change(ctx context.Context, who access.Caller, in Ref, fn func(*db.Tx, *row, time.Time) error) (view Hook, err error) {
	err = h.DB.Tx(ctx, func(tx *db.Tx) error {
		r, err := lock(ctx, tx, in.HookID)
		if err == nil && !who.Reaches(r.ownerID, r.endpointID) {
			err = db.ErrNoRows
		}
		if err != nil {
			return db.Or(err, fault.Missing("notify hook"))
		}
		now := db.Now(h.Clock)
		if err := seen.Check(ctx, r.view(now)); err != nil {
			return err
		}
		if err := fn(tx, &r, now); err != nil {
			return err
		}
		r.save(tx)
		view = r.view(now)
		return nil
	})
	return view, err
}

// EndpointRevoked deletes the endpoint's hooks.
func EndpointRevoked(tx *db.Tx, endpointID string) {
	tx.Exec(`DELETE FROM notify_hooks WHERE endpoint_id = $1`, endpointID)
}
