package instance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/switchboard/switchboard/internal/alert/connection"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/work/forge"
	"github.com/switchboard/switchboard/internal/work/hook"
)

// Reset is the result of ResetKey.
type Reset struct {
	// Already is set if the key was not lost, so that nothing was changed.
	Already bool   `json:"already_done"`
	KeyFrom string `json:"key_from"`
	// SetVariable says that the key must be put in KeyVariable.
	SetVariable bool         `json:"set_variable"`
	Lost        []LostSecret `json:"lost"`
}

// ResetKey gives a database whose key is lost a new one, in one transaction. It
// gives up each sealed secret, and keeps all else. given returns the new key. If it
// is nil, that is the one in KeyVariable, or else one is made for the data folder.
func (o Operator) ResetKey(ctx context.Context, given func() (Key, error)) (done Reset, err error) {
	err = o.alone(ctx, func(w *db.Whole) error {
		var check []byte
		err := w.Change(ctx, func(tx *db.Tx) (err error) {
			if check, err = o.reset(ctx, tx, given, &done); err == nil {
				done.Lost, err = LostSecrets(ctx, tx)
			}
			return err
		})
		if err != nil {
			return err
		}
		return settleKey(o.Config, check)
	})
	return done, err
}

// reset returns the key check that counts from now on.
func (o Operator) reset(ctx context.Context, tx *db.Tx, given func() (Key, error), done *Reset) ([]byte, error) {
	c := o.Config
	check, err := secret.StoredCheck(ctx, tx)
	if err != nil {
		return nil, err
	} else if check == nil {
		return nil, errNoKeyYet
	}
	next, err := keyFor(c, check)
	if _, unread := errors.AsType[*fs.PathError](err); unread { // such as a file of another user's, which is not lost
		return nil, err
	}
	if err != nil && c.DatabaseURL == "" {
		if kept, _ := findKey(config.Config{DataDir: c.DataDir}, check); kept.fits(check) {
			return nil, fmt.Errorf("the key is not lost: %s fits the database, and %s hides it; unset the variable", kept.From, KeyVariable)
		}
	}
	inFolder := c.EncryptionKey == "" && c.DatabaseURL == ""
	switch {
	case err == nil:
	case given != nil:
		next, err = given()
		done.SetVariable = !inFolder
	case inFolder:
		next, err = ParseKey(secret.NewKey(), "")
	default:
		next, err = findKey(c, nil)
	}
	if err != nil {
		return nil, err
	}
	if done.KeyFrom, done.Already = next.From, next.fits(check); done.Already {
		return check, nil
	}

	if err := webhook.LoseSecrets(ctx, tx); err != nil {
		return nil, err
	}
	hook.LoseSecrets(tx, db.Now(o.Clock))
	connection.LoseSecrets(tx)
	outbox.LoseSecrets(tx)
	forge.LoseSecrets(tx)
	check = next.box.KeyCheck()
	secret.ReplaceCheck(tx, check)
	if !inFolder {
		return check, nil
	}
	done.KeyFrom = filepath.Join(c.DataDir, secretKeyFile)
	// A key that does not fit this database may be that of a backup.
	if other, err := readKey(c.DataDir, secretKeyFile); err == nil {
		if err := writeFile(c.DataDir, dated(c.DataDir, secretKeyFile+".until-", o.Clock.Now(), ""), other.text); err != nil {
			return nil, err
		}
	}
	return check, writeFile(c.DataDir, nextKeyFile, next.text)
}
