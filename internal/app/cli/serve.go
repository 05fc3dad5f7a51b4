package cli

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/app/server"
	"github.com/switchboard/switchboard/internal/platform/heap"
	"github.com/switchboard/switchboard/internal/platform/version"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Long: "Run the server. It needs no setting. Each flag is also a variable:\n" +
			"--data-dir is SWITCHBOARD_DATA_DIR. Prefer variables for secrets.",
		Args: cobra.NoArgs,
	}
	load := addSettings(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := load()
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop) // a second signal ends the process at once

		spareThreads()
		heap.Pace()
		log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
		s, err := server.Start(ctx, c, server.Options{Log: log})
		if err != nil {
			return err
		}
		storage := slog.String("data_dir", c.DataDir)
		if c.DatabaseURL != "" {
			storage = slog.String("database", "postgres")
		}
		log.Info("switchboard is ready", "url", s.BaseURL, storage, "version", version.String())
		if err := tellSystemd(); err != nil {
			log.Warn("could not tell systemd that the server is ready", "error", err)
		}
		offerSignIn(ctx, cmd.OutOrStdout(), s, c)
		debug.FreeOSMemory() // what the start needed, which an idle server would keep for minutes
		if err := s.Wait(ctx); err != nil {
			return err
		}
		log.Info("switchboard has stopped")
		return nil
	}
	return cmd
}

// spareThreads lets Go run two more threads than there are cores, unless the
// operator has set their number. SQLite's writer and its checkpoints spend much
// of their time in syncs, and would queue behind every request after each.
func spareThreads() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 2)
	}
}
