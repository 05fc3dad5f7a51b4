package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/client/agent"
	"github.com/switchboard/switchboard/internal/client/runtools"
	"github.com/switchboard/switchboard/internal/client/workspace"
)

const (
	// longestPrompt is more than any model reads.
	longestPrompt = 1 << 20
	toolsCommand  = "run-tools"
)

// runFlags are the flags of work that say what a run is.
type runFlags struct {
	acp               bool
	prompt, workspace string
	allow             []string
	idle              seconds
}

func (f *runFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.idle = 10 * 60
	flags.StringVar(&f.workspace, "workspace", "", "run each command in its subject's own folder under this `folder` (default with --acp: one in your cache folder)")
	flags.BoolVar(&f.acp, "acp", false, "COMMAND is an agent that speaks the Agent Client Protocol")
	flags.StringVar(&f.prompt, "prompt", "", "`file` with the agent's instructions, which the todo follows")
	flags.StringArrayVar(&f.allow, "allow", nil, "grant the agent these `kinds` of permission: edit, execute, fetch, read or other")
	flags.Var(&f.idle, "idle", "end an agent that has been silent for this long")
	flags.Lookup("idle").DefValue = "10m"
}

// agent returns nil without --acp.
func (f *runFlags) agent(r *run) (*agent.Agent, error) {
	if !f.acp {
		if flag := r.given("prompt", "allow", "idle"); flag != "" {
			return nil, usageError("--" + flag + " goes with --acp")
		}
		return nil, nil
	}
	if f.prompt == "" {
		return nil, usageError("--acp needs --prompt FILE, which tells the agent what to do with a todo")
	}
	allow, err := agent.ParseKinds(strings.Join(f.allow, ","))
	if err != nil {
		return nil, usageError("--allow: " + err.Error())
	}
	prompt, err := r.readFile("--prompt", f.prompt)
	switch {
	case err != nil:
		return nil, err
	case strings.TrimSpace(string(prompt)) == "":
		return nil, errors.New("--prompt: is empty; say there what the agent is to do with a todo")
	case len(prompt) > longestPrompt:
		return nil, errors.New("--prompt: is over 1 MiB, which no model would read")
	}
	self, err := os.Executable()
	return &agent.Agent{
		Prompt: strings.ReplaceAll(string(prompt), "\r\n", "\n"), Allow: allow, Idle: time.Duration(f.idle) * time.Second, Relay: []string{self, toolsCommand},
	}, err
}

// workspaces returns nil if commands run where the worker does.
func (f *runFlags) workspaces(credential string) (*workspace.Folders, error) {
	if f.workspace == "" && !f.acp {
		return nil, nil
	}
	if f.workspace == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("there is no default for --workspace, since %w; name a folder", err)
		}
		f.workspace = filepath.Join(cache, "switchboard", "workspaces")
	}
	folders, err := workspace.New(f.workspace, credential)
	if err != nil {
		return nil, fmt.Errorf("--workspace: %w; name a folder that this user can write", err)
	}
	return folders, nil
}

// runToolsCommand is started by an agent that reaches MCP servers in no other way.
func runToolsCommand() *cobra.Command {
	return &cobra.Command{Use: toolsCommand, Hidden: true, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		return runtools.Relay(cmd.Context(), os.Getenv(runtools.URLVariable), cmd.InOrStdin(), cmd.OutOrStdout())
	}}
}
