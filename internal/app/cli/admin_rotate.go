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

func rotateKeyCommand() *cobra.Command {
	const flag = "new-key-file"
	var path string
	cmd := onInstance("rotate-key", "Seal a stopped server's secrets with a new encryption key",
		func(ctx context.Context, r *run, o instance.Operator) (instance.Rotated, error) {
			if err := r.filled(flag); err != nil {
				return instance.Rotated{}, err
			}
			if path == "" {
				if o.Config.DatabaseURL != "" || o.Config.EncryptionKey != "" {
					return instance.Rotated{}, usageError("the key is not kept in a data folder, so name a file for the new one with --" + flag)
				}
				return o.RotateKey(ctx, nil)
			}
			if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && path != "-" {
				if _, err := instance.ParseKey(path, ""); err == nil {
					return instance.Rotated{}, usageError("--" + flag + " takes a file's name, and not the key itself")
				}
				return o.RotateKey(ctx, func() (instance.Key, error) { return instance.NewKeyFile(path) })
			}
			key, err := r.readKey(flag)
			if err != nil {
				return instance.Rotated{}, err
			}
			return o.RotateKey(ctx, func() (instance.Key, error) { return key, nil })
		}, drawRotatedKey)
	cmd.Flags().StringVar(&path, flag, "", "`file` that holds the new key, and is made if it does not exist (default on SQLite: the data folder's)")
	return cmd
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
