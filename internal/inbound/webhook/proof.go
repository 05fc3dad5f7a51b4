package webhook

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"net/http"
	"slices"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/source"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

// Sealed is what a new encryption key must seal again.
var Sealed = []secret.Column{
	{Table: "webhooks", Name: "secret", OrHash: true},
	{Table: "webhooks", Name: "prev_secret", OrHash: true},
}

// Revealed is a webhook with the one sight of its secret.
type Revealed struct {
	Webhook
	SigningSecret string `json:"signing_secret,omitempty" doc:"Give it to the sender. Shown only now, and only if it was made here."`
}

// setSecret gives w a new current secret, and returns what to show of it.
// given is the sender's own secret, if it has one.
func (s *Webhooks) setSecret(tx *db.Tx, w *Stored, given string) (Revealed, error) {
	s.Box.RequireCurrentKey(tx)
	var minted, token string
	switch {
	case given != "":
		if err := w.Source.CheckSecret(given); err != nil {
			return Revealed{}, fault.Invalid("signing_secret", "%v", err)
		}
		w.secrets.Current = s.Box.Seal(w.ID, given)
	case w.Source.SecretInURL():
		token = secret.NewToken("sbw")
		w.secrets.Current = secret.Hash(token)
	case !w.Source.Dictates:
		minted = w.Source.NewSecret()
		w.secrets.Current = s.Box.Seal(w.ID, minted)
	}
	shown := Revealed{s.view(w), minted}
	if !w.Forge.IsZero() {
		shown.SigningSecret = "" // the forge is given it, and nobody else needs it
	}
	if token != "" {
		shown.IngestURL = s.BaseURL + Path + w.ID + "/" + token
	}
	return shown, nil
}

// RotateInput asks for a new secret.
type RotateInput struct {
	Ref
	SigningSecret string `json:"signing_secret,omitempty" writeOnly:"true" doc:"The sender's own secret. If left out, one is made, unless the sender always makes its own."`
	secret.Rotation
}

// Rotated is the result of Rotate.
type Rotated struct {
	Revealed
	secret.Rotated
}

// Rotate replaces a webhook's secret, or gives it its first. The old one stays
// good for a day, so that nothing is refused while the sender is being changed.
func (s *Webhooks) Rotate(ctx context.Context, who access.Caller, in RotateInput) (out Rotated, err error) {
	var problem string
	if seen, err := s.Find(ctx, who, in.WebhookID); err == nil && seen.AwaitsForge() && who.IsOwner() {
		problem = s.Forges.Sync(ctx, seen.ID)
	}
	w, err := s.edit(ctx, who, in.Ref, func(tx *db.Tx, w *Stored) (err error) {
		// The forge signs with either of the two secrets, so neither can be pushed out.
		if w.AwaitsForge() {
			return fault.New(fault.Conflict, "the forge has yet to take the last new secret: %s", cmp.Or(problem, "try again in a moment"))
		}
		if in.SigningSecret == "" && w.Source.Dictates {
			return fault.Invalid("signing_secret", "required, because %s makes the secret; copy it from there", w.Source.Label)
		}
		// A repeat of the call must not push out the secret that the sender still uses.
		current, err := s.Box.Open(w.ID, w.secrets.Current)
		if repeat := err == nil && current == in.SigningSecret; !repeat && w.secrets.Current != nil {
			w.rotatedAt = db.Now(s.Clock)
			if w.Forge.IsZero() {
				out.Rotated = w.secrets.Retire(in.Rotation, w.rotatedAt, w.rotatedAt.Add(secret.Overlap))
			} else { // it has taken the current one, so no other is in use
				w.secrets.Retire(secret.Rotation{}, w.rotatedAt, untilTaken)
			}
		}
		out.Revealed, err = s.setSecret(tx, w, in.SigningSecret)
		return err
	})
	if err == nil && w.AwaitsForge() {
		if out.ForgeProblem = w.forgeProblem; w.forgeProblem == "" && !secret.IsLost(w.secrets.Previous) {
			out.PreviousSecretValidUntil = db.Now(s.Clock).Add(secret.Overlap)
		}
	}
	return out, err
}

// CheckURL checks what follows the webhook's id in a URL. With the wrong token,
// the URL is as unknown as any other.
func (s *Webhooks) CheckURL(w *Stored, token string) error {
	known := token == ""
	if w.Source.SecretInURL() {
		hash := secret.Hash(token)
		known = slices.ContainsFunc(w.secrets.Live(s.Clock.Now()), func(live []byte) bool {
			return subtle.ConstantTimeCompare(live, hash) == 1
		})
	}
	if !known {
		return fault.Missing("webhook")
	}
	return nil
}

// Verify passes if a live secret proves any of the forms of a body, and says
// whether the proof was a signature or a token.
func (s *Webhooks) Verify(w *Stored, header http.Header, forms ...[]byte) (event.Trust, error) {
	switch {
	case w.Source.SecretInURL():
		return event.ByToken, nil
	case w.secrets.Current == nil:
		return "", fault.New(fault.Unauthorized, "the webhook has no secret yet; copy it from %s into: switchboard webhook secret %s", w.Source.Label, w.ID)
	case secret.IsLost(w.secrets.Current):
		return "", w.secretLost(fault.Unauthorized)
	}
	now := s.Clock.Now()
	secrets, err := s.Box.OpenRing(w.ID, w.secrets, now)
	if err != nil {
		return "", err
	}
	var refusal error
	for _, plain := range secrets {
		for _, body := range forms {
			signed, err := w.Source.Verify(header, plain, now, body)
			switch {
			case err != nil:
				// VerifyHeaders must learn that some secret could prove another body, though the newest cannot sign at all.
				if refusal == nil || source.IsMismatch(err.Error()) {
					refusal = err
				}
			case signed:
				return event.Signed, nil
			default:
				return event.ByToken, nil
			}
		}
	}
	return "", fault.New(fault.Unauthorized, "%v", refusal)
}

// VerifyHeaders returns what Verify would for any body, if the headers alone
// settle that: the proof is missing, malformed or stale, or is the wrong token.
func (s *Webhooks) VerifyHeaders(w *Stored, header http.Header) error {
	_, err := s.Verify(w, header, nil)
	if e, ok := errors.AsType[*fault.Error](err); ok && source.IsMismatch(e.Message) {
		return nil
	}
	return err
}
