package cli

import (
	"github.com/spf13/cobra"
)

const (
	askLogin  = "ask-login"
	loginFile = "login-file"
	noLogin   = "no-login"
)

func addLoginFlags(cmd *cobra.Command) {
	cmd.Flags().Bool(askLogin, false, "Apprise: ask for USER:PASSWORD, for a server behind Basic Auth")
	cmd.Flags().String(loginFile, "", "Apprise: `file` that holds USER:PASSWORD, or - for standard input")
}

// login returns the one that addLoginFlags ask for, or "".
func (r *run) login() (string, error) {
	if !r.isSet(askLogin) && r.given(loginFile) == "" {
		return "", nil
	}
	return r.ask(question{what: "the login, as USER:PASSWORD", flag: loginFile})
}

func (r *run) isSet(boolFlag string) bool {
	set, _ := r.cmd.Flags().GetBool(boolFlag) // only a flag of another type fails
	return set
}
