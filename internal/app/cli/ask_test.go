package cli

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
)

func TestASecretIsTakenAsPeopleSendIt(t *testing.T) {
	sh, _ := local(t)
	phone := newGotify(t)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(goodToken + "\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for _, input := range []string{
		goodToken + "\n", goodToken + "\r\n", "\uFEFF" + goodToken + "\r\n", "\n \t" + goodToken + " \n\n", "\u00A0" + goodToken + "\u200B", wide,
	} {
		sh.with(input).run("sink add piped --gotify", phone.URL).prints()
		sh.run("sink add filed --gotify", phone.URL, "--secret-file", sh.file(input)).prints()
		sh.run("sink delete piped").prints()
		sh.run("sink delete filed").prints()
	}
}

func TestAnOptionalTokenDoesNotWaitForASilentPipe(t *testing.T) {
	local(t)
	silent, writer := io.Pipe()
	defer writer.Close()
	var stderr bytes.Buffer
	equal(t, execute(t.Context(), []string{"sink", "add", "phone", "--ntfy", newNtfy(t, "/").URL + "/open"}, silent, io.Discard, &stderr), exitDone)
	equal(t, strings.Contains(stderr.String(), "without the ntfy token"), true)
}

func TestATerminalIsAskedWithoutEcho(t *testing.T) {
	local(t)
	args := []string{"sink", "add", "phone", "--gotify", newGotify(t).URL}
	for _, c := range []struct {
		keys, shows string
		code        int
	}{{"AGood\x03", "interrupted", exitRefused}, {" " + goodToken + "\r", "was sent", exitDone}} {
		person, terminal, err := pty.Open()
		if err != nil {
			t.Skip("no pseudo-terminal:", err)
		}
		defer person.Close()
		state := func() term.State {
			s, err := term.GetState(int(terminal.Fd()))
			if err != nil {
				t.Fatal(err)
			}
			return *s
		}
		before, shown := state(), make(chan string)
		go func() {
			screen := bufio.NewReader(person)
			asked, _ := screen.ReadString(':')
			_, _ = person.WriteString(c.keys)
			rest, _ := io.ReadAll(screen) // a closed terminal ends with an error
			shown <- asked + string(rest)
		}()
		code := execute(t.Context(), args, terminal, terminal, terminal)
		equal(t, state(), before)
		terminal.Close()
		o := outcome{t: t, code: code, stdout: <-shown}
		o.check(c.code, o.stdout, []string{"application's token", c.shows}).hides("AGood")
	}
}
