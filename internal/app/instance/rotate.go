package instance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/switchboard/switchboard/internal/alert/connection"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/work/forge"
	"github.com/switchboard/switchboard/internal/work/hook"
)

// Sealed is every column that holds secrets under the encryption key, apart from the key check.
var Sealed = slices.Concat(webhook.Sealed, hook.Sealed, connection.Sealed, outbox.Sealed, forge.Sealed)

// Rotated is the result of a rotation.
type Rotated struct {
	Resealed int `json:"resealed"`
	// Already is set if an earlier run had done it all.
	Already bool   `json:"already_done"`
	KeyFile string `json:"key_file"`
	// OldKeyFile is where the data folder keeps the old key, for earlier backups.
	OldKeyFile string `json:"old_key_file,omitempty"`
	// SetVariable says that servers take their key from KeyVariable, which has to be changed.
	SetVariable bool `json:"set_variable"`
}

// NewKeyFile makes a key and writes it to a new, private file.
func NewKeyFile(path string) (Key, error) {
	text := secret.NewKey()
	err := placeFile(path, func(file *os.File) (string, error) {
		_, err := fmt.Fprintln(file, text)
		return path, err
	})
	if err != nil {
		return Key{}, err
	}
	return ParseKey(text, path)
}

// RotateKey seals every secret with a new key, in one transaction. given returns
// that key, and may be nil if the data folder keeps it. The new key is on disk
// before the commit and the old one stays until after it, so no crash loses the
// one that counts.
func (o Operator) RotateKey(ctx context.Context, given func() (Key, error)) (done Rotated, err error) {
	c := o.Config
	done.SetVariable = c.EncryptionKey != "" || c.DatabaseURL != ""
	if given == nil {
		given = func() (Key, error) { return ParseKey(secret.NewKey(), "") }
	}
	err = o.alone(ctx, func(w *db.Whole) error {
		var check []byte
		err := w.Change(ctx, func(tx *db.Tx) (err error) {
			check, err = o.rotate(ctx, tx, given, &done)
			return err
		})
		if err != nil {
			return err
		}
		return settleKey(c, check)
	})
	return done, err
}

// rotate returns the new key check.
func (o Operator) rotate(ctx context.Context, tx *db.Tx, given func() (Key, error), done *Rotated) ([]byte, error) {
	check, err := secret.StoredCheck(ctx, tx)
	if err != nil {
		return nil, err
	} else if check == nil {
		return nil, errNoKeyYet
	}
	if err := settleKey(o.Config, check); err != nil {
		return nil, err
	}
	next, err := given()
	if err != nil {
		return nil, err
	}
	old, err := keyFor(o.Config, check)
	done.KeyFile, done.Already = next.From, next.fits(check)
	switch {
	case done.Already && err == nil:
		return nil, errors.New(next.From + " holds the key that is in use; name a file with another, or one that does not exist yet")
	case done.Already:
		return check, nil
	case err != nil:
		return nil, err
	}
	for _, column := range Sealed {
		n, err := reseal(ctx, tx, column, old.box, next.box)
		if err != nil {
			return nil, err
		}
		done.Resealed += n
	}
	nextCheck := next.box.KeyCheck()
	secret.ReplaceCheck(tx, nextCheck)

	dir := o.Config.DataDir
	if kept, _ := readKey(dir, secretKeyFile); o.Config.DatabaseURL != "" || !kept.fits(check) {
		return nextCheck, nil
	}
	name := dated(dir, secretKeyFile+".until-", o.Clock.Now(), "")
	done.KeyFile, done.OldKeyFile = filepath.Join(dir, secretKeyFile), filepath.Join(dir, name)
	return nextCheck, errors.Join(writeFile(dir, name, old.text), writeFile(dir, nextKeyFile, next.text))
}

func reseal(ctx context.Context, tx *db.Tx, c secret.Column, from, to *secret.Box) (n int, err error) {
	type row struct {
		id     string
		stored []byte
	}
	rows, err := db.All(ctx, tx, func(r *row) []any { return []any{&r.id, &r.stored} },
		fmt.Sprintf(`SELECT id, %s FROM %s WHERE %[1]s IS NOT NULL`, c.Name, c.Table))
	for _, r := range rows {
		sealed, err := c.Reseal(from, to, r.id, r.stored)
		if err != nil {
			return 0, fmt.Errorf("%s.%s is damaged: %w; delete what has that id, and try again", c.Table, c.Name, err)
		}
		if sealed != nil {
			tx.Exec(fmt.Sprintf(`UPDATE %s SET %s = $2 WHERE id = $1`, c.Table, c.Name), r.id, sealed)
			n++
		}
	}
	return n, err
}
