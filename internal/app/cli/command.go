package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// run is one run of one command.
type run struct {
	cmd *cobra.Command
	// arg is the first of args, or "" if it is optional and was left out.
	arg  string
	args []string
	json bool
	// server is nil for a command that needs none.
	server *client
	// stdinGave is the secret for which standard input has been read to its end.
	stdinGave string
}

// given returns the first of the flags that is on the command line, or "".
func (r *run) given(flags ...string) string {
	for _, name := range flags {
		if r.cmd.Flags().Changed(name) {
			return name
		}
	}
	return ""
}

// filled refuses a flag that was given no value, as by an unset shell variable,
// where leaving it out would mean something else. It passes over one that the command lacks.
func (r *run) filled(flags ...string) error {
	for _, name := range flags {
		// A list with nothing in it prints as [].
		if r.given(name) != "" && strings.Trim(r.cmd.Flag(name).Value.String(), "[] \t\r\n") == "" {
			return usageError("--" + name + " is empty")
		}
	}
	return nil
}

// note tells the person something that is not part of the data.
func (r *run) note(format string, args ...any) {
	if !r.json {
		fmt.Fprintln(r.cmd.ErrOrStderr(), printable(fmt.Sprintf(format, args...)))
	}
}

// command makes a command that prints data. The words after the first in use are
// its arguments. One in brackets is optional, and one with dots may be repeated.
func command(use, short string, do func(*run) error) *cobra.Command {
	r := &run{}
	r.cmd = &cobra.Command{Use: use, Short: short, Args: checkArgs, RunE: func(_ *cobra.Command, args []string) error {
		r.args = args
		if len(args) > 0 {
			r.arg = args[0]
		}
		return do(r)
	}}
	r.cmd.Flags().BoolVar(&r.json, "json", false, "print JSON")
	return r.cmd
}

func checkArgs(cmd *cobra.Command, args []string) error {
	names := strings.Fields(cmd.Use)[1:]
	switch {
	case len(args) > len(names) && !strings.Contains(cmd.Use, "..."):
		return fmt.Errorf("too many arguments; the form is: %s", cmd.UseLine())
	case len(args) < len(names) && names[len(args)][0] != '[':
		return fmt.Errorf("%s is missing; the form is: %s", names[len(args)], cmd.UseLine())
	}
	for i, arg := range args {
		// An unset shell variable must not pass for an argument that was left out.
		if strings.TrimSpace(arg) == "" {
			return fmt.Errorf("%s is empty", strings.Trim(names[min(i, len(names)-1)], "[.]"))
		}
	}
	return nil
}

// remote makes a command that calls the API, for the person or for a team.
func remote(use, short string, do func(*run) error) *cobra.Command {
	cmd := personal(use, short, func(r *run) error {
		if err := r.findTeam(); err != nil {
			return err
		}
		return do(r)
	})
	addTeamFlag(cmd)
	return cmd
}

// personal makes a command that calls the API about the person's own account.
func personal(use, short string, do func(*run) error) *cobra.Command {
	var load settingsLoader
	cmd := command(use, short, func(r *run) (err error) {
		if r.server, err = r.connect(load); err != nil {
			return err
		}
		return do(r)
	})
	load = addDataDirFlag(cmd)
	return cmd
}

// addDataDirFlag returns what connect takes.
func addDataDirFlag(cmd *cobra.Command) settingsLoader {
	load := addSettings(cmd.Flags(), "DATA_DIR")
	cmd.Flags().Lookup("data-dir").Usage = "data `folder` of the server on this machine"
	return load
}

// group makes a command that only holds others. Left to itself, cobra would
// answer a mistyped subcommand with help and success.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, SuggestionsMinimumDistance: 2, DisableFlagsInUseLine: true, Args: cobra.ArbitraryArgs}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		var names []string
		for _, sub := range commands {
			if !sub.Hidden {
				names = append(names, sub.Name())
			}
		}
		if len(args) == 0 {
			return usageError("name a command: " + strings.Join(names, ", "))
		}
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			return usageError(fmt.Sprintf("unknown command %q; did you mean %s?", args[0], strings.Join(near, " or ")))
		}
		return usageError(fmt.Sprintf("unknown command %q; the commands are: %s", args[0], strings.Join(names, ", ")))
	}
	// Known here, --json may stand before the subcommand without taking it for its value.
	cmd.Flags().Bool("json", false, "")
	cmd.Flags().Lookup("json").Hidden = true
	cmd.Flags().SetInterspersed(false) // a mistyped subcommand is the fault, not the flags after it
	cmd.AddCommand(commands...)
	return cmd
}
