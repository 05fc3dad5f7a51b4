package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/app/instance"
)

const newKeyFlag = "new-key-file"

var errNoPlaceForKey = usageError("the key is not kept in a data folder, so name a file for the new one with --" + newKeyFlag)

func rotateKeyCommand() *cobra.Command {
	cmd := onInstance("rotate-key", "Seal a stopped server's secrets with a new encryption key",
		func(ctx context.Context, r *run, o instance.Operator) (instance.Rotated, error) {
			given, err := r.newKey()
			if err != nil {
				return instance.Rotated{}, err
			}
			if given == nil && (o.Config.DatabaseURL != "" || o.Config.EncryptionKey != "") {
				return instance.Rotated{}, errNoPlaceForKey
			}
			return o.RotateKey(ctx, given)
		}, drawRotatedKey)
	cmd.Flags().String(newKeyFlag, "", "`file` that holds the new key, and is made if it does not exist (default on SQLite: the data folder's)")
	return cmd
}

// newKey returns the way to the key in the flag's file, which it makes only when called. It is nil without the flag.
func (r *run) newKey() (func() (instance.Key, error), error) {
	path := r.cmd.Flag(newKeyFlag).Value.String()
	if err := r.filled(newKeyFlag); err != nil || path == "" {
		return nil, err
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && path != "-" {
		if _, err := instance.ParseKey(path, ""); err == nil {
			return nil, usageError("--" + newKeyFlag + " takes a file's name, and not the key itself")
		}
		return func() (instance.Key, error) { return instance.NewKeyFile(path) }, nil
	}
	key, err := r.readKey(newKeyFlag)
	return func() (instance.Key, error) { return key, nil }, err
}

func drawRotatedKey(s *screen, _ config.Config, r instance.Rotated) {
	if r.Already {
		s.line("The secrets are sealed with the key from %s already.", r.KeyFile)
	} else {
		s.line("Sealed %s secrets with the new key, from %s. Keep a copy of it somewhere else, and make a new backup.", r.Resealed, r.KeyFile)
	}
	if r.SetVariable {
		s.line("Put it in %s before you start a server.", instance.KeyVariable)
	}
	if r.OldKeyFile != "" {
		s.line("Earlier backups need the old key, which is in %s.", r.OldKeyFile)
	} else {
		s.line("Earlier backups need the old key.")
	}
}
