// Package hook wakes headless agents with a signed POST when work is ready.
//
// A notification is a hint and is never stored. When one is lost, for any
// reason, a catch-up becomes due for the hook. That is built from whatever
// is still pending when it can be sent.
//
// A subscription of MCP Events is such a hook, with another envelope, a secret
// that its client chose, and an expiry.
package hook

import (
	"context"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

// Reasons for which a hook is disabled.
const (
	byFailures = "consecutive_failures"
	byGone     = "gone"
	byOwner    = "operator"
	byLostKey  = "key_lost"
)

// Hook is a notify hook and its health.
type Hook struct {
	ID                  string     `json:"id"`
	HookID              string     `json:"hook_id" doc:"The same as id."`
	Name                string     `json:"name"`
	URL                 string     `json:"url" doc:"With its query hidden, and its path if that was asked for."`
	Queues              []string   `json:"queues" doc:"Empty means all that the endpoint may drain."`
	IgnorePresence      bool       `json:"ignore_presence"`
	Remind              bool       `json:"remind"`
	Enabled             bool       `json:"enabled"`
	DisabledReason      *string    `json:"disabled_reason" doc:"consecutive_failures, gone (it answered 410), key_lost (add it again) or operator (its owner disabled it)."`
	DisabledAt          *time.Time `json:"disabled_at"`
	PausedUntil         *time.Time `json:"paused_until" doc:"Set while it rests after a failure or a 429."`
	ConsecutiveFailures int        `json:"consecutive_failures"`
	LastStatus          *int       `json:"last_status"`
	LastError           *string    `json:"last_error" doc:"A class, never the receiver's text."`
	LastAttemptAt       *time.Time `json:"last_attempt_at"`
	CreatedAt           time.Time  `json:"created_at"`
	RotatedAt           *time.Time `json:"rotated_at"`
	Event               string     `json:"event,omitempty" doc:"Set for an MCP Events subscription, whose id is the name."`
	RefreshBefore       time.Time  `json:"refresh_before,omitzero" doc:"When a subscription expires."`

	RemovedQueues            []string  `json:"removed_queues,omitempty" doc:"Those of queues that its endpoint no longer has. If that is all of them, it is never called."`
	PreviousSecretValidUntil time.Time `json:"previous_secret_valid_until,omitzero" doc:"Present while the secret before the last rotation also signs. Another rotation ends one of the two."`
}

// HasNoQueue reports whether its endpoint has lost all the queues that it is for.
func (h Hook) HasNoQueue() bool { return len(h.Queues) > 0 && len(h.RemovedQueues) == len(h.Queues) }

// row is a stored hook, with what it needs of its endpoint.
type row struct {
	id, name, endpointID   string
	shownURL               string
	sealedURL              []byte
	secrets                secret.Ring
	filter                 []string
	ignorePresence, remind bool
	createdAt, rotatedAt   time.Time
	remindedAt             time.Time
	health
	// event is set for a subscription. grantID is the OAuth grant that made it, if one did.
	event, grantID string
	refreshBefore  time.Time

	ownerID, slug string
	granted       []string
	expiresAt     time.Time
	availability  endpoint.Availability
}

const selectHooks = `SELECT h.id, h.name, h.endpoint_id, h.url, h.sealed_url, h.secret, h.prev_secret, h.prev_secret_until,
	h.queues, h.ignore_presence, h.remind, h.created_at, h.rotated_at, h.reminded_at, h.event, h.grant_id, h.refresh_before,
	h.disabled_reason, h.disabled_at, h.consecutive_failures, h.last_attempt_at, h.last_status, h.last_error,
	h.paused_until, h.owed_since, h.owed_reason, h.catch_up_at, e.owner_id, e.slug, e.queues, e.expires_at, ` + endpoint.AvailabilityColumns + `
	FROM notify_hooks h JOIN endpoints e ON e.id = h.endpoint_id `

func (r *row) fields() []any {
	return append([]any{&r.id, &r.name, &r.endpointID, &r.shownURL, &r.sealedURL, &r.secrets.Current, &r.secrets.Previous, &r.secrets.PreviousUntil,
		db.JSON(&r.filter), &r.ignorePresence, &r.remind, &r.createdAt, &r.rotatedAt, &r.remindedAt, &r.event, &r.grantID, &r.refreshBefore,
		&r.disabledReason, &r.disabledAt, &r.failures, &r.lastAttemptAt, &r.lastStatus, &r.lastError,
		&r.pausedUntil, &r.missedSince, &r.returnReason, &r.catchUpAt, &r.ownerID, &r.slug, db.JSON(&r.granted), &r.expiresAt}, r.availability.Fields()...)
}

func read(ctx context.Context, q db.Querier, hookID string) (row, error) {
	return db.One(ctx, q, (*row).fields, selectHooks+`WHERE h.id = $1`, hookID)
}

func ofEndpoint(ctx context.Context, q db.Querier, endpointID string) ([]row, error) {
	return db.All(ctx, q, (*row).fields, selectHooks+`WHERE h.endpoint_id = $1 ORDER BY h.id`, endpointID)
}

func lock(ctx context.Context, tx *db.Tx, hookID string) (row, error) {
	return db.One(ctx, tx, (*row).fields, selectHooks+`WHERE h.id = $1 FOR UPDATE OF h`, hookID)
}

// insert stores a new hook, whose URL and secret are sealed with the current key.
func (r *row) insert(tx *db.Tx) {
	tx.Exec(`INSERT INTO notify_hooks (id, endpoint_id, url, sealed_url, secret, queues, ignore_presence, remind, created_at, name, event, grant_id, refresh_before)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)`,
		r.id, r.endpointID, r.shownURL, r.sealedURL, r.secrets.Current, db.JSON(&r.filter), r.ignorePresence, r.remind, r.createdAt, r.name,
		r.event, r.grantID, r.refreshBefore)
}

func (r *row) delete(tx *db.Tx) { tx.Exec(`DELETE FROM notify_hooks WHERE id = $1`, r.id) }

// save stores the hook's health.
func (r *row) save(tx *db.Tx) {
	tx.Exec(`UPDATE notify_hooks SET disabled_reason = $2, disabled_at = $3, consecutive_failures = $4, last_attempt_at = $5,
		last_status = $6, last_error = $7, paused_until = $8, owed_since = $9, catch_up_at = $10, owed_reason = $11 WHERE id = $1`,
		r.id, r.disabledReason, r.disabledAt, r.failures, r.lastAttemptAt,
		r.lastStatus, r.lastError, r.pausedUntil, r.missedSince, r.catchUpAt, r.returnReason)
}

// Sealed is what a new encryption key must seal again.
var Sealed = []secret.Column{
	{Table: "notify_hooks", Name: "sealed_url", Suffix: urlSeal("")},
	{Table: "notify_hooks", Name: "secret"},
	{Table: "notify_hooks", Name: "prev_secret"},
}

// LoseSecrets is for when the encryption key is gone. A hook's URL goes with it, so the hook is of no more use.
// A subscription's next refresh makes it anew.
func LoseSecrets(tx *db.Tx, now time.Time) {
	tx.Exec(`DELETE FROM notify_hooks WHERE refresh_before IS NOT NULL`)
	tx.Exec(`UPDATE notify_hooks SET sealed_url = $1, secret = $1, prev_secret = NULL, prev_secret_until = NULL,
		disabled_reason = $2, disabled_at = $3, paused_until = NULL, owed_since = NULL, catch_up_at = NULL, owed_reason = ''`, secret.Lost, byLostKey, now)
}

// urlSeal binds the sealed URL to its column as well as to its row.
func urlSeal(hookID string) string { return hookID + " url" }

// scope is the queues that the hook may speak of now: those in its filter that
// its endpoint may still drain. A disabled hook has none, and nor has one that
// is muted: its endpoint's return brings a catch-up for everything.
func (r *row) scope(now time.Time) []string {
	muted := r.availability.Blocked() || r.availability.Muted() && !r.ignorePresence
	if muted || !r.enabled() || r.lapsed(now) || !r.expiresAt.IsZero() && !now.Before(r.expiresAt) {
		return nil
	}
	return r.queues()
}

func (r *row) subscribed() bool { return r.event != "" }

func (r *row) lapsed(now time.Time) bool { return r.subscribed() && !now.Before(r.refreshBefore) }

func (r *row) queues() []string {
	if len(r.filter) == 0 {
		return r.granted
	}
	return slices.DeleteFunc(slices.Clone(r.filter), func(name string) bool { return !slices.Contains(r.granted, name) })
}

func (r *row) view(now time.Time) Hook {
	h := Hook{
		ID: r.id, HookID: r.id, Name: r.name, URL: r.shownURL, Queues: r.filter, IgnorePresence: r.ignorePresence, Remind: r.remind,
		Enabled: r.enabled(), DisabledReason: orNull(r.disabledReason), DisabledAt: orNull(r.disabledAt),
		ConsecutiveFailures: r.failures, LastStatus: orNull(r.lastStatus), LastError: orNull(r.lastError),
		LastAttemptAt: orNull(r.lastAttemptAt), CreatedAt: r.createdAt, RotatedAt: orNull(r.rotatedAt), Event: r.event, RefreshBefore: r.refreshBefore,
	}
	h.RemovedQueues = slices.DeleteFunc(slices.Clone(r.filter), func(name string) bool { return slices.Contains(r.granted, name) })
	if r.secrets.Overlaps(now) {
		h.PreviousSecretValidUntil = r.secrets.PreviousUntil
	}
	if r.enabled() && r.paused(now) {
		h.PausedUntil = &r.pausedUntil
	}
	return h
}

func orNull[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
