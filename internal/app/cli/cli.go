// Package cli is the switchboard command. Apart from serve, admin and doctor, each
// command calls the operator API and prints the answer: the rules are the server's.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/client/guard"
	"github.com/switchboard/switchboard/internal/platform/version"
)

const (
	exitDone = iota
	exitRefused
	exitUsage
	exitEmpty
)

var errEmpty = errors.New("nothing to claim")

// errPrinted is from a command that has printed its own error.
var errPrinted = errors.New("see above")

// usageError is a mistake in the command line that only the command can see.
type usageError string

func (e usageError) Error() string { return string(e) }

// Main runs the command line and returns the exit code.
func Main() int {
	if guard.Is() {
		guard.Main()
		return exitDone
	}
	return execute(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
}

func rootCommand() *cobra.Command {
	root := group("switchboard", "Switchboard turns webhooks into durable todos for AI agents",
		serveCommand(), healthCommand(), completionCommand(), openCommand(), statusCommand(), pruneCommand(), workCommand(), runToolsCommand(), channelCommand(),
		applyCommand(), exportCommand(), endpointCommand(), webhookCommand(), eventCommand(), quarantineCommand(), hookCommand(), todoCommand(), subjectCommand(), scheduleCommand(),
		sinkCommand(), subscriptionCommand(), connectionCommand(), notificationCommand(), notifyCommand(),
		digestCommand(), teamCommand(), sessionCommand(), identityCommand(), keyCommand(), whoamiCommand(), adminCommand(), doctorCommand(), versionCommand())
	root.Long = root.Short + ".\n\n" +
		"Commands find a server on this machine through its data folder.\n" +
		"For any other, set " + urlVariable + " and " + keyVariable + ".\n\n" +
		"Exit codes: 0 done, 1 refused, 2 usage, 3 nothing to claim."
	root.Version = version.String()
	root.SetVersionTemplate("switchboard {{.Version}}\n")
	root.SilenceUsage, root.SilenceErrors = true, true
	root.CompletionOptions.DisableDefaultCmd = true
	refuseRepeats(root)
	return root
}

func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := rootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra takes nil to mean os.Args
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	// Cobra's errors have no type, but all of them come before this point.
	understood := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		understood = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitDone
	}
	if !errors.Is(err, errPrinted) {
		printError(stderr, err)
	}
	if _, misused := errors.AsType[usageError](err); misused || !understood {
		fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitUsage
	}
	if errors.Is(err, errEmpty) {
		return exitEmpty
	}
	return exitRefused
}

func printError(stderr io.Writer, err error) {
	fmt.Fprintln(stderr, "switchboard:", printable(credential.ReplaceAllString(err.Error(), "$1…")))
}

// credential finds a key that was pasted in the wrong place, which an error
// would otherwise repeat into a CI log.
var credential = regexp.MustCompile(`\b(sb[a-z]_|whsec_)[\w+/=]{16,}`)

func versionCommand() *cobra.Command {
	return command("version", "Print this program's version", func(r *run) error {
		return printValue(r, map[string]string{"version": version.String()}, func(s *screen, v map[string]string) {
			s.line("switchboard %s", v["version"])
		})
	})
}
