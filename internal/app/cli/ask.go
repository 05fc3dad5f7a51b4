package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// inputPatience is how long a secret that may be left out is waited for. A
// script's standard input can be a pipe that nobody writes to or closes.
const inputPatience = 2 * time.Second

// question is a secret to ask for.
type question struct {
	what     string
	optional bool
	// flag names the file that answers it, if that is not addAnswerFlag's.
	flag string
}

func addAnswerFlag(cmd *cobra.Command) {
	cmd.Flags().String(secretFile, "", "`file` that holds the secret, or - for standard input (default: ask on a terminal, else read standard input)")
}

// ask gets a secret from the file of addAnswerFlag, a terminal or standard
// input. Whether it has the right form is for the server to say.
func (r *run) ask(q question) (string, error) {
	q.flag = cmp.Or(q.flag, secretFile)
	answer, err := r.answer(q)
	if err != nil {
		return "", err
	}
	// A copy from a web page can bring a byte order mark or a zero-width space with it.
	answer = strings.TrimFunc(answer, func(c rune) bool { return unicode.IsSpace(c) || unicode.Is(unicode.Cf, c) })
	if answer == "" && !q.optional {
		return "", fmt.Errorf("missing: %s; type it when asked, or give it on standard input or with --%s", q.what, q.flag)
	}
	return answer, nil
}

func (r *run) answer(q question) (string, error) {
	stdin, path := r.cmd.InOrStdin(), r.cmd.Flag(q.flag).Value.String()
	named := r.given(q.flag) != ""
	if isTerminal(stdin) && (!named || path == "-") {
		return prompt(stdin.(*os.File), r.cmd.ErrOrStderr(), q)
	}
	if !named || path == "-" {
		if r.stdinGave != "" && (named || !q.optional) {
			return "", usageError(fmt.Sprintf("standard input gave %s, so --%s must name a file with %s", r.stdinGave, q.flag, q.what))
		}
		r.stdinGave = q.what
	}
	if named {
		data, err := r.readText(q.flag, path)
		return string(data), err
	}
	input := bufio.NewReader(stdin)
	if q.optional && !speaks(input) {
		// Not a note, since under --json too a slow pipe must not be dropped in silence.
		fmt.Fprintf(r.cmd.ErrOrStderr(), "Standard input is silent, so going on without %s. To wait for it, add --%s -\n", q.what, q.flag)
		return "", nil
	}
	data, err := decodeText("standard input", input)
	return string(data), err
}

// speaks reports whether input gives a byte, or ends, in time. If not, a read
// is still under way and input must not be used again.
func speaks(input *bufio.Reader) bool {
	spoke := make(chan struct{})
	go func() {
		_, _ = input.Peek(1) // the next read meets the same end or failure
		close(spoke)
	}()
	select {
	case <-spoke:
		return true
	case <-time.After(inputPatience):
		return false
	}
}

// prompt reads in raw mode, where Ctrl-C is a key. As a signal it would end the
// program with the echo still off.
func prompt(keyboard *os.File, screen io.Writer, q question) (string, error) {
	before, err := term.MakeRaw(int(keyboard.Fd()))
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(int(keyboard.Fd()), before) }()
	words := "Enter " + q.what
	if q.optional {
		words += ", if any"
	}
	answer, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{keyboard, screen}, "").ReadPassword(words + " (not shown): ")
	if errors.Is(err, io.EOF) {
		fmt.Fprint(screen, "\r\n")
		return "", errors.New("interrupted; nothing was changed")
	}
	return answer, err
}
