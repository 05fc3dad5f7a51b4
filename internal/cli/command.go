package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// run is one run of one command.
type run struct {
	cmd *cobra.Command
	// arg is the one argument, or "" if it is optional and was left out.
	arg  string
	json bool
	// server is nil for a command that needs none.
	server *client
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

// note tells the person something that is not part of the data.
func (r *run) note(format string, args ...any) {
	if !r.json {
		fmt.Fprintln(r.cmd.ErrOrStderr(), printable(fmt.Sprintf(format, args...)))
	}
}

// command makes a command that prints data. A second word in use is its
// argument, which is optional if it is in brackets.
func command(use, short string, do func(*run) error) *cobra.Command {
	r := &run{}
	r.cmd = &cobra.Command{Use: use, Short: short, Args: checkArgs, RunE: func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			r.arg = args[0]
		}
		return do(r)
	}}
	r.cmd.Flags().BoolVar(&r.json, "json", false, "print JSON")
	return r.cmd
}

func checkArgs(cmd *cobra.Command, args []string) error {
	_, name, _ := strings.Cut(cmd.Use, " ")
	switch {
	case len(args) > len(strings.Fields(name)):
		return fmt.Errorf("too many arguments; the form is: %s", cmd.UseLine())
	case len(args) == 0 && name != "" && name[0] != '[':
		return fmt.Errorf("%s is missing; the form is: %s", name, cmd.UseLine())
	case len(args) == 1 && strings.TrimSpace(args[0]) == "":
		// An unset shell variable must not pass for an argument that was left out.
		return fmt.Errorf("%s is empty", strings.Trim(name, "[]"))
	}
	return nil
}

// remote makes a command that calls the API.
func remote(use, short string, do func(*run) error) *cobra.Command {
	var load settingsLoader
	cmd := command(use, short, func(r *run) (err error) {
		if r.server, err = findServer(load); err != nil {
			return err
		}
		return do(r)
	})
	load = addSettings(cmd.Flags(), "DATA_DIR")
	cmd.Flags().Lookup("data-dir").Usage = "data `folder` of the server on this machine"
	return cmd
}

// group makes a command that only holds others. Left to itself, cobra would
// answer a mistyped subcommand with help and success.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, SuggestionsMinimumDistance: 2, DisableFlagsInUseLine: true, Args: cobra.ArbitraryArgs}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		var names []string
		for _, sub := range commands {
			names = append(names, sub.Name())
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
