package outbox

import (
	"errors"
	"fmt"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

// classSecretLost is the last error of a sink that cannot be called for want of a secret.
const classSecretLost = "secret_lost"

// LoseSecrets is for when the encryption key is gone. Call it after the connections'.
func LoseSecrets(tx *db.Tx) {
	tx.Exec(`UPDATE sinks SET config_key = $1 WHERE config_key IS NOT NULL`, secret.Lost)
	tx.Exec(`UPDATE sinks SET last_error = $2 WHERE config_key = $1 OR connection_id IN (SELECT id FROM connections WHERE secret = $1 OR login = $1)`, secret.Lost, classSecretLost)
}

// awaitSecret has a sink rest, and keep its alerts. A new secret ends the rest.
func awaitSecret(tx *db.Tx, sinkID string, now time.Time) {
	tx.Exec(`UPDATE sinks SET send_id = '', busy_until = $2, last_error = $3 WHERE id = $1`, sinkID, now.Add(time.Hour), classSecretLost)
}

// ConfigKey opens the key of a sink that has one.
func (n *Outbox) ConfigKey(s *Sink) (string, error) {
	key, err := n.Box.Open(s.ID, s.sealedKey)
	if errors.Is(err, secret.ErrLost) {
		err = fmt.Errorf("%w: %w", fault.New(fault.Conflict, "the sink's configuration key was %v; give it again with: switchboard sink change %s --ask-key", secret.ErrLost, s.Name), err)
	}
	return key, err
}
