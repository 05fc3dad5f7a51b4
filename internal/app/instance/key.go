package instance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

// KeyVariable holds the encryption key, where no file in the data folder does.
const KeyVariable = "SWITCHBOARD_SECRET_ENCRYPTION_KEY"

const ifLost = "If the key is lost, 'switchboard admin reset-key' keeps all the work and lists the secrets to make again"

var errNoKeyYet = errors.New("the database has no key yet: no server has run on it")

// Key is an encryption key, and where it is from.
type Key struct {
	From string
	text string
	box  *secret.Box
}

// ParseKey checks a key's form.
func ParseKey(text, from string) (Key, error) {
	box, err := secret.NewBox(text)
	if err != nil {
		return Key{}, fmt.Errorf("%s: %w", from, err)
	}
	return Key{from, strings.TrimSpace(text), box}, nil
}

func (k Key) fits(check []byte) bool { return k.box != nil && k.box.Fits(check) }

func readKey(dir, name string) (Key, error) {
	path := filepath.Join(dir, name)
	data, err := os.ReadFile(path)
	if err != nil {
		return Key{}, err
	}
	return ParseKey(string(data), path)
}

// Unlock returns the box for the database's secrets. The first key that it is
// given, or generates, is the only one that it accepts until a rotation: with
// any other, every webhook would refuse its deliveries.
func Unlock(ctx context.Context, d *db.DB, c config.Config) (box *secret.Box, err error) {
	err = d.Tx(ctx, func(tx *db.Tx) error {
		check, err := secret.StoredCheck(ctx, tx)
		if err == nil && check == nil {
			check, err = adoptKey(ctx, tx, c)
		}
		if err != nil {
			return err
		}
		key, err := keyFor(c, check)
		if err != nil {
			return err
		}
		box = key.box.For(check)
		return settleKey(c, check)
	})
	return box, err
}

// adoptKey gives a new database its key check. Of replicas that race, one wins.
func adoptKey(ctx context.Context, tx *db.Tx, c config.Config) ([]byte, error) {
	if c.EncryptionKey == "" && c.DatabaseURL == "" && !exists(c.DataDir, secretKeyFile) {
		if err := writeFile(c.DataDir, secretKeyFile, secret.NewKey()); err != nil {
			return nil, err
		}
	}
	key, err := findKey(c, nil)
	if err != nil {
		return nil, err
	}
	secret.StoreFirstCheck(tx, key.box.KeyCheck())
	return secret.StoredCheck(ctx, tx)
}

// keyFor returns the key that a server would use, if it is the one that made check.
func keyFor(c config.Config, check []byte) (Key, error) {
	key, err := findKey(c, check)
	if err == nil && !key.fits(check) {
		err = fmt.Errorf("%s: not the key that this database's secrets are sealed with; put that one (after a rotation, the newest) in %s. %s", key.From, KeyVariable, ifLost)
	}
	return key, err
}

func findKey(c config.Config, check []byte) (Key, error) {
	if c.EncryptionKey != "" {
		return ParseKey(c.EncryptionKey, KeyVariable)
	}
	if c.DatabaseURL != "" {
		return Key{}, errors.New(KeyVariable + ": required on PostgreSQL, and the same on every replica; for a new database, make one with: openssl rand -base64 32. " + ifLost)
	}
	if next, _ := readKey(c.DataDir, nextKeyFile); next.fits(check) {
		return next, nil
	}
	key, err := readKey(c.DataDir, secretKeyFile)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s is missing, and this database's secrets are sealed; restore the file, or set %s. %s", filepath.Join(c.DataDir, secretKeyFile), KeyVariable, ifLost)
	} else if err != nil && check != nil {
		err = fmt.Errorf("%w. %s", err, ifLost)
	}
	return key, err
}

// settleKey takes the last step of a rotation that has committed, also after a crash.
func settleKey(c config.Config, check []byte) error {
	if c.DatabaseURL != "" {
		return nil
	}
	if next, _ := readKey(c.DataDir, nextKeyFile); next.fits(check) {
		return move(next.From, filepath.Join(c.DataDir, secretKeyFile))
	}
	return nil
}

// ErrRotated is for a server whose key is no longer the database's.
var ErrRotated = errors.New("the encryption key has been rotated; start this server with the new one in " + KeyVariable)

// CheckKey returns ErrRotated if the box that Unlock gave no longer opens the database's secrets.
func CheckKey(ctx context.Context, d *db.DB, box *secret.Box) error {
	check, err := secret.StoredCheck(ctx, d)
	if err == nil && check != nil && !box.Fits(check) {
		return ErrRotated
	}
	return err
}
