package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/jonboulle/clockwork"
	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/app/instance"
)

// onInstance makes a command that works on the whole instance, and prints its result.
func onInstance[T any](use, short string, do func(context.Context, *run, instance.Operator) (T, error), draw func(*screen, config.Config, T)) *cobra.Command {
	var load settingsLoader
	cmd := command(use, short, func(r *run) error {
		c, err := r.loadInstance(load)
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(r.cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop) // a second signal ends the process at once
		bar := newProgressBar(r)
		result, err := do(ctx, r, instance.Operator{Config: c, Clock: clockwork.NewRealClock(), Progress: bar.show, Note: func(note string) {
			bar.end()
			r.note("%s", note)
		}})
		bar.end()
		if err != nil && ctx.Err() != nil {
			return errors.New("interrupted; nothing was changed")
		} else if err != nil {
			return err
		}
		return printValue(r, result, func(s *screen, result T) { draw(s, c, result) })
	})
	load = addSettings(cmd.Flags(), "DATA_DIR", "DATABASE_URL", "SECRET_ENCRYPTION_KEY")
	return cmd
}

// loadInstance refuses flags that leave it in doubt which installation is meant.
func (r *run) loadInstance(load settingsLoader) (c config.Config, err error) {
	// Left out, each would mean another database or another key.
	err = r.filled("data-dir", "database-url", "secret-encryption-key")
	if err == nil {
		c, err = load()
	}
	if err == nil && r.given("data-dir") != "" && c.DatabaseURL != "" {
		err = usageError("--data-dir is for SQLite, but SWITCHBOARD_DATABASE_URL (--database-url) is set too; leave one out")
	}
	return c, err
}

func summarize(c instance.Contents) string {
	return fmt.Sprintf("%d rows (todos: %d, endpoints: %d)", c.Rows, c.Tables["todos"], c.Tables["endpoints"])
}

func (r *run) readKey(flag string) (instance.Key, error) {
	path := r.cmd.Flag(flag).Value.String()
	data, err := r.readFile("--"+flag, path)
	if err != nil {
		return instance.Key{}, err
	}
	if path == "-" {
		path = "standard input"
	}
	key, err := instance.ParseKey(string(data), path)
	if err != nil {
		return key, fmt.Errorf("--%s: %s must hold only a key: one line, with 32 bytes in base64 or hex", flag, path)
	}
	return key, nil
}
