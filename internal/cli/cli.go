// Package cli is the switchboard command.
package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// Main runs the command line and returns the exit code.
func Main() int {
	root := &cobra.Command{Use: "switchboard", SilenceUsage: true, SilenceErrors: true}
	root.AddCommand(serveCommand(), adminCommand())
	if err := root.ExecuteContext(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "switchboard:", err)
		return 1
	}
	return 0
}
