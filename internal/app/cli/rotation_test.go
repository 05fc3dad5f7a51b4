package cli

import (
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"
)

func TestATerminalIsAskedBeforeASecretInUseEnds(t *testing.T) {
	sh, _ := local(t)
	id := sh.json("endpoint vend agent --source generic").Get("webhook.id").Str
	person, terminal, err := pty.Open()
	if err != nil {
		t.Skip("no pseudo-terminal:", err)
	}
	defer person.Close()
	defer terminal.Close()
	webhook, token := "webhook rotate "+id, "endpoint rotate-token agent"
	for _, c := range []struct {
		command, keys, shows string
		code                 int
	}{
		{webhook, "", "The old secret works until", exitDone}, {webhook, "\n", "nothing was changed", exitRefused}, {webhook, "Y\n", "has ended", exitDone},
		{token, "n\n", "nothing was changed", exitRefused}, {token, "y\n", "no longer works", exitDone}, {token + " --yes", "", "no longer works", exitDone},
	} {
		_, _ = io.WriteString(person, c.keys)
		var screen strings.Builder
		o := outcome{t: t, code: execute(t.Context(), strings.Fields(c.command), terminal, &screen, &screen)}
		o.check(c.code, screen.String(), []string{c.shows})
		equal(t, strings.Contains(screen.String(), "End it now?"), c.keys != "")
	}
}
