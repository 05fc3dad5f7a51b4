package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

var completionScripts = map[string]func(*cobra.Command, io.Writer) error{
	"bash":       func(root *cobra.Command, w io.Writer) error { return root.GenBashCompletionV2(w, true) },
	"fish":       func(root *cobra.Command, w io.Writer) error { return root.GenFishCompletion(w, true) },
	"powershell": (*cobra.Command).GenPowerShellCompletionWithDesc,
	"zsh":        (*cobra.Command).GenZshCompletion,
}

// completionCommand stands in for cobra's own, which answers an unknown shell
// with help and success, and so puts that help where a shell will run it.
func completionCommand() *cobra.Command {
	shells := slices.Sorted(maps.Keys(completionScripts))
	cmd := command("completion SHELL", "Print the script that completes commands in bash, zsh, fish or PowerShell", func(r *run) error {
		write := completionScripts[strings.ToLower(r.arg)]
		if write == nil {
			return usageError(fmt.Sprintf("unknown shell %q; the shells are: %s", r.arg, strings.Join(shells, ", ")))
		}
		var script strings.Builder
		if err := write(r.cmd.Root(), &script); err != nil {
			return err
		}
		if r.json {
			return printValue(r, map[string]string{"script": script.String()}, nil)
		}
		_, err := io.WriteString(r.cmd.OutOrStdout(), script.String())
		return err
	})
	cmd.ValidArgs = shells
	cmd.Example = "  source <(switchboard completion bash)\n  switchboard completion fish > ~/.config/fish/completions/switchboard.fish"
	return cmd
}
