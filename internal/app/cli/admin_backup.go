package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/app/instance"
)

func backupCommand() *cobra.Command {
	var replace bool
	var done instance.BackedUp
	cmd := onInstance("backup FILE", "Write a backup to a file, a folder or - for a pipe, even while the server runs",
		func(ctx context.Context, r *run, o instance.Operator) (_ instance.BackedUp, err error) {
			if r.arg != "-" {
				done, err = o.BackupFile(ctx, r.arg, replace)
				return done, err
			}
			out := r.cmd.OutOrStdout()
			if isTerminal(out) {
				return instance.BackedUp{}, usageError("a backup is not text; pipe it somewhere, or name a file")
			}
			r.cmd.SetOut(r.cmd.ErrOrStderr())
			done, err = o.Backup(ctx, out)
			return done, err
		},
		func(s *screen, c config.Config, b instance.BackedUp) {
			s.line("Backed up %s from %s to %s.", summarize(b.Contents), placeOf(c), cmp.Or(b.File, "standard output"))
			switch {
			case b.KeyFrom != "":
				s.line("It cannot be restored without the encryption key, which it does not hold. Keep a copy of %s somewhere else.", b.KeyFrom)
			case b.Tables["instance"] > 0:
				s.line("It cannot be restored without the server's encryption key, which it does not hold and which was not found here. Keep a copy of that somewhere else.")
			}
		})
	cmd.PostRunE = func(*cobra.Command, []string) error { return damageIn(done) }
	cmd.Flags().BoolVar(&replace, "replace", false, "take the place of this installation's earlier backup with this name, once the new one is whole")
	return cmd
}

// damageIn fails a backup that was written, so that a job's owner learns of the damage.
func damageIn(b instance.BackedUp) error {
	const mostNamed = 20
	if len(b.Damaged) == 0 {
		return nil
	}
	named := strings.Join(b.Damaged[:min(len(b.Damaged), mostNamed)], ", ")
	if len(b.Damaged) > mostNamed {
		named += fmt.Sprintf(" and %d more, which --json lists", len(b.Damaged)-mostNamed)
	}
	return fmt.Errorf("the backup is written and can be restored, but the payloads of these events are damaged in the database: %s. Check the disk, and keep %s, which may hold them whole",
		named, cmp.Or(b.Spared, "the earlier backups"))
}

func restoreCommand() *cobra.Command {
	var replace, keyLost bool
	cmd := onInstance("restore FILE", "Make a backup the database of a stopped server; - reads a pipe",
		func(ctx context.Context, r *run, o instance.Operator) (done instance.Restored, err error) {
			var key instance.Key
			if keyLost {
				key = instance.NoKey
			} else if r.given("key-file") != "" {
				if r.arg == "-" && r.cmd.Flag("key-file").Value.String() == "-" {
					return done, usageError("the backup and the key cannot both be on standard input")
				}
				if key, err = r.readKey("key-file"); err != nil {
					return done, err
				}
			}
			from := r.cmd.InOrStdin()
			if r.arg != "-" {
				file, err := os.Open(r.arg)
				if err != nil {
					return done, err
				}
				defer file.Close()
				from = file
			} else if isTerminal(from) {
				return done, usageError("pipe a backup in, or name its file")
			}
			return o.Restore(ctx, from, key, replace)
		}, func(s *screen, c config.Config, r instance.Restored) {
			drawRestored(s, c, r)
			if keyLost {
				s.line("Before a server can start, run: switchboard admin reset-key")
			}
		})
	cmd.Flags().String("key-file", "", "`file` that holds the backup's encryption key (default: the key that the server would use)")
	cmd.Flags().BoolVar(&replace, "replace", false, "set aside a SQLite database that holds data")
	cmd.Flags().BoolVar(&keyLost, "key-lost", false, "restore without the backup's key, for 'admin reset-key' to follow")
	cmd.MarkFlagsMutuallyExclusive("key-file", "key-lost")
	return cmd
}

func drawRestored(s *screen, c config.Config, r instance.Restored) {
	s.line("Restored %s as of %s, into %s.", summarize(r.Contents), r.AsOf, placeOf(c))
	if r.SetAside != "" {
		s.line("What was there is in %s. Delete that once you are sure.", r.SetAside)
	}
	if r.NewKeyFor != "" {
		s.line("The folder has a new API key, with which the CLI acts as %s.", r.NewKeyFor)
	}
	switch {
	case r.KeyFrom == instance.KeyVariable:
		s.line("Start the server with the same %s.", r.KeyFrom)
	case r.KeyFrom != "" && (c.DatabaseURL != "" || c.EncryptionKey != ""):
		s.line("Start the server with the key from %s in %s.", r.KeyFrom, instance.KeyVariable)
	}
	s.line("Deliveries since then are missing: have their senders deliver them again.")
}

func placeOf(c config.Config) string {
	if c.DatabaseURL != "" {
		return "PostgreSQL"
	}
	return c.DataDir
}
