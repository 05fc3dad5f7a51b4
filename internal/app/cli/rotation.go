package cli

import (
	"bufio"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/platform/secret"
)

func addRotationFlag(cmd *cobra.Command, in *secret.Rotation) {
	cmd.Flags().BoolVar(&in.KeepPrevious, "keep-previous", false, "if the last rotation's secret was never put to use: end that one, and keep the one before it")
}

// mayEndPrevious asks a person at a terminal before a rotation ends a secret that may be
// in use. overlap returns the end of the last rotation's, or the zero time.
func (r *run) mayEndPrevious(overlap func() (time.Time, error)) error {
	if r.given("keep-previous") != "" || !isTerminal(r.cmd.InOrStdin()) {
		return nil
	}
	until, err := overlap()
	if err != nil || until.IsZero() {
		return err
	}
	if !r.agrees("The secret from before the last rotation works until " + cell(until) + ", and may still be in use.") {
		return errors.New("nothing was changed; with --keep-previous it stays, and the newer one ends")
	}
	return nil
}

// mayEndToken asks a person at a terminal, since an endpoint's token has no overlap.
func (r *run) mayEndToken() error {
	if isTerminal(r.cmd.InOrStdin()) && !r.agrees("Every worker that uses the present token will be refused, and OAuth clients will be disconnected.") {
		return errors.New("nothing was changed")
	}
	return nil
}

// agrees warns of what a secret's end would do, and asks whether to end it.
func (r *run) agrees(warning string) bool {
	fmt.Fprint(r.cmd.ErrOrStderr(), warning, " End it now? [y/N] ")
	answer, _ := bufio.NewReader(r.cmd.InOrStdin()).ReadString('\n') // the end of input is a no
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(answer)), "y")
}

// drawOldSecrets takes what an old secret still does: it "works" or "also signs".
func drawOldSecrets(s *screen, r secret.Rotated, until time.Time, does string) {
	switch {
	case until.IsZero():
	case r.Ended == "current":
		s.line("The secret that the last rotation made has ended. The one before it %s until %s.", does, until)
	case r.Ended == "previous":
		s.line("The secret from before the last rotation has ended. The one that the last rotation made %s until %s.", does, until)
	default:
		s.line("The old secret %s until %s.", does, until)
	}
}
