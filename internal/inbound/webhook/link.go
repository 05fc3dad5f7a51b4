package webhook

import (
	"context"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// Link ties a webhook to the place at a forge that sends to it. It never changes.
type Link struct {
	Connection string `json:"connection,omitempty" doc:"The name of a connection of the kind github or gitea."`
	Repo       string `json:"repo,omitempty" doc:"A repository, such as acme/api, or an organization, such as acme."`
}

// IsZero reports whether the webhook uses no connection.
func (l Link) IsZero() bool { return l == Link{} }

var repoName = text.Pattern(`^\w[\w.-]{0,99}(/\.{0,2}[\w-][\w.-]{0,99})?$`)

// Clean returns the link in the form to store, in which Repo is safe in a URL's path.
func (l Link) Clean() (Link, error) {
	l = Link{strings.ToLower(strings.TrimSpace(l.Connection)), strings.TrimSuffix(strings.Trim(l.Repo, " /"), ".git")}
	switch {
	case l.IsZero():
	case l.Connection == "":
		return l, fault.Invalid("forge.connection", "is required with a repo; add one with: switchboard connection add")
	case !repoName().MatchString(l.Repo):
		return l, fault.Invalid("forge.repo", "must be a repository such as acme/api, or an organization such as acme, and not a URL")
	}
	return l, nil
}

// Forges keeps the hooks at forges in step with the webhooks that have a Link.
type Forges interface {
	// Adding checks a new webhook and records it, with its owner locked. It may correct w.Forge.
	Adding(ctx context.Context, tx *db.Tx, w *Stored) error
	// Make creates its hook. If that fails, the webhook is gone too.
	Make(ctx context.Context, w *Stored) error
	// Changing checks a change, and records that the hook must follow it.
	Changing(tx *db.Tx, w *Stored) error
	// Deleting records that the hook must go.
	Deleting(tx *db.Tx, webhookID string)
	// Sync tries now what was recorded, and returns why the hook still differs, or "".
	Sync(ctx context.Context, webhookID string) string
	// Problem returns the same without trying.
	Problem(ctx context.Context, webhookID string) string
}

// mayChange keeps agents from using the owner's token, and from changing what it set up.
func (w *Stored) mayChange(who access.Caller) error {
	if w.Forge.IsZero() || who.IsOwner() {
		return nil
	}
	return fault.New(fault.Forbidden, "only the owner may create, change or delete a webhook that uses a forge connection")
}

// untilTaken is the end of an old secret that the forge may still sign with.
var untilTaken = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

// AwaitsForge reports whether the forge has yet to confirm the current secret.
func (w *Stored) AwaitsForge() bool { return w.secrets.PreviousUntil.Equal(untilTaken) }

// SecretTaken starts the old secret's last day.
func (s *Webhooks) SecretTaken(ctx context.Context, webhookID string) error {
	_, err := s.DB.Exec(ctx, `UPDATE webhooks SET version = version + 1, prev_secret_until = $2 WHERE id = $1 AND prev_secret_until = $3`,
		webhookID, db.Now(s.Clock).Add(secret.Overlap), untilTaken)
	return err
}

// Secret returns the current secret, to give to a forge.
func (s *Webhooks) Secret(w *Stored) (string, error) {
	if secret.IsLost(w.secrets.Current) {
		return "", w.secretLost(fault.Conflict)
	}
	return s.Box.Open(w.ID, w.secrets.Current)
}

// Undo deletes a webhook whose hook could not be made.
func (s *Webhooks) Undo(ctx context.Context, webhookID string) error {
	_, err := s.DB.Exec(ctx, deleteWebhook, webhookID)
	return err
}

// Linked returns a webhook of any owner, for the operator's checks.
func Linked(ctx context.Context, q db.Querier, webhookID string) (*Stored, error) {
	return loadOne(ctx, q, `WHERE w.id = $1`, webhookID)
}
