package webhook

import (
	"context"

	"github.com/switchboard/switchboard/internal/inbound/source"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

// LoseSecrets is for when the encryption key is gone. A token in a URL is only hashed, and stays good.
func LoseSecrets(ctx context.Context, tx *db.Tx) error {
	names, err := db.Values[string](ctx, tx, `SELECT DISTINCT source FROM webhooks`)
	for _, name := range names {
		if from, known := source.Lookup(name); !known || !from.SecretInURL() {
			tx.Exec(`UPDATE webhooks SET secret = $2, prev_secret = NULL, prev_secret_until = NULL, version = version + 1
				WHERE source = $1 AND secret IS NOT NULL`, name, secret.Lost)
		}
	}
	return err
}

func (w *Stored) secretLost(code fault.Code) error {
	return fault.New(code, "the webhook's secret was %v; give it a new one with: switchboard webhook %s %s", secret.ErrLost, SecretVerb(w.Source), w.ID)
}

// SecretVerb is the command that gives a sender's webhook a secret.
func SecretVerb(from *source.Source) string {
	if from.Dictates {
		return "secret"
	}
	return "rotate"
}
