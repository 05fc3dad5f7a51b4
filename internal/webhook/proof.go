package webhook

import (
	"crypto/subtle"
	"net/http"
	"slices"

	"github.com/switchboard/switchboard/internal/fault"
	"github.com/switchboard/switchboard/internal/secret"
)

// Revealed is a webhook with the one sight of its secret.
type Revealed struct {
	Webhook
	SigningSecret string `json:"signing_secret,omitempty" doc:"Give it to the sender. Shown only now, and only if it was made here."`
}

// newSecret returns the stored form of a secret for w, and what to show of it.
// given is the sender's own secret, if it has one.
func (s *Webhooks) newSecret(w *Stored, given string) ([]byte, Revealed, error) {
	shown := Revealed{Webhook: s.view(w)}
	if given != "" {
		if err := w.Source.CheckSecret(given); err != nil {
			return nil, shown, fault.Invalid("signing_secret", "%v", err)
		}
		return s.box.Seal(w.ID, given), shown, nil
	}
	if w.Source.Signed() {
		shown.SigningSecret = w.Source.NewSecret()
		return s.box.Seal(w.ID, shown.SigningSecret), shown, nil
	}
	token := secret.NewToken("sbw")
	shown.IngestURL = s.baseURL + Path + w.ID + "/" + token
	return secret.Hash(token), shown, nil
}

// CheckURL checks what follows the webhook's id in a URL. With the wrong token,
// the URL is as unknown as any other.
func (s *Webhooks) CheckURL(w *Stored, token string) error {
	known := token == ""
	if !w.Source.Signed() {
		hash := secret.Hash(token)
		known = slices.ContainsFunc(w.secrets.Live(s.clock.Now()), func(live []byte) bool {
			return subtle.ConstantTimeCompare(live, hash) == 1
		})
	}
	if !known {
		return fault.Missing("webhook")
	}
	return nil
}

// CheckSignature passes if a live secret signed any of the forms of a body.
func (s *Webhooks) CheckSignature(w *Stored, header http.Header, forms ...[]byte) error {
	if !w.Source.Signed() {
		return nil
	}
	now := s.clock.Now()
	secrets, err := s.box.OpenRing(w.ID, w.secrets, now)
	if err != nil {
		return err
	}
	for _, plain := range secrets {
		for _, body := range forms {
			if err = w.Source.Verify(header, plain, now, body); err == nil {
				return nil
			}
		}
	}
	return fault.New(fault.Unauthorized, "%v", err)
}
