package cli

import (
	"strings"
	"testing"
)

func TestCompletionNeedsNoServer(t *testing.T) {
	sh := shell{t: t}
	for name, mark := range map[string]string{
		"bash": "complete -o default", "zsh": "#compdef switchboard", "fish": "complete -c switchboard", "PowerShell": "Register-ArgumentCompleter",
	} {
		sh.run("completion " + name).prints(mark)
		equal(t, strings.Contains(sh.json("completion "+name).Get("script").Str, mark), true)
	}
	sh.run("completion tcsh").fails(exitUsage, "bash, fish, powershell, zsh")
	sh.run("completion").fails(exitUsage, "SHELL is missing")

	sh.run("__complete todo cl").prints("claim")
	sh.run("__complete todo claim --only").prints("--only-if-in")
	sh.run("__complete endpoint vend x --source git").prints("gitea", "github")
}
