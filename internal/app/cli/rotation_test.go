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
	for _, c := range []struct {
		keys, shows string
		code        int
	}{{"", "The old secret works until", exitDone}, {"\n", "nothing was changed", exitRefused}, {"Y\n", "has ended", exitDone}} {
		_, _ = io.WriteString(person, c.keys)
		var screen strings.Builder
		o := outcome{t: t, code: execute(t.Context(), []string{"webhook", "rotate", id}, terminal, &screen, &screen)}
		o.check(c.code, screen.String(), []string{c.shows})
		equal(t, strings.Contains(screen.String(), "End it now?"), c.keys != "")
	}
}
