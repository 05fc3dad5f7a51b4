package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/client/payload"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

// payloadCommand is for todos and events, whose operations take the same input but for the path.
func payloadCommand(operation string) *cobra.Command {
	var path string
	cmd := remote("payload ID", "Write its whole payload, byte for byte unless to a terminal", func(r *run) error {
		// All of it is read first, so that a failure leaves no half of a file.
		whole, err := payload.Fetch(func(span wire.Span) (wire.Part, error) {
			part, _, err := fetch[wire.Part](r, operation, wire.ReadInput{TodoRef: wire.TodoRef{ID: r.arg}, Path: path, Span: span})
			return part, err
		})
		if err != nil {
			return err
		}
		defer whole.Close()
		out := r.cmd.OutOrStdout()
		switch {
		case r.json:
			return writeAsPart(out, whole)
		case isTerminal(out):
			return writeRevealed(out, whole)
		}
		_, err = io.Copy(out, whole.Reader())
		return err
	})
	if operation == "read_payload" {
		cmd.Flags().StringVar(&path, "path", "", "only the JSON at this `path`, such as pull_request.labels")
	}
	return cmd
}

// writeAsPart writes the JSON of a wire.Part that holds the whole payload.
func writeAsPart(out io.Writer, whole *payload.Copy) error {
	empty := string(encode(wire.Part{PayloadSize: whole.Size})) + "\n"
	rest := `",` + strings.TrimPrefix(empty, "{")
	switch {
	case whole.Size == 0:
		_, err := io.WriteString(out, empty)
		return err
	case !whole.Text:
		return whole.WriteBase64(out, `{"data_base64":"`, rest)
	}
	return whole.WriteText(out, `{"data":"`, rest, func(piece []byte) string {
		quoted := encode(string(piece))
		return text.EscapeHidden(quoted[1 : len(quoted)-1])
	})
}

// writeRevealed writes a payload for a person, and ends its last line.
func writeRevealed(out io.Writer, whole *payload.Copy) error {
	var shown string
	err := whole.WriteText(out, "", "", func(piece []byte) string {
		shown, _ = text.RevealPayload(printable(string(piece)))
		return shown
	})
	if err == nil && !strings.HasSuffix(shown, "\n") {
		_, err = fmt.Fprintln(out)
	}
	return err
}

func addInlineFlag(cmd *cobra.Command, in *wire.Inline) {
	in.InlineBytes = cmd.Flags().Int("inline-bytes", wire.InlineLimit, "show a payload of more `bytes` than this as its brief")
}

// drawPayload prints a payload that came with its todo or event. advice says
// how to get one that is too large, or is not text.
func drawPayload(s *screen, p wire.Payload, size int, advice string) {
	if size == 0 {
		return
	}
	s.heading("Payload")
	switch {
	case p.Damaged:
		s.line("  %s bytes that were damaged on disk, and are not shown. Have the sender deliver them again.", size)
	case p.Truncated:
		s.line("  %s bytes, too large to show. An agent can read them all."+advice, size)
		if p.Brief != nil {
			s.heading("Brief")
			drawJSON(s, p.Brief)
		}
	case p.Payload == nil:
		s.line("  %s bytes that are not text, and are not shown."+advice, size)
	default:
		drawJSON(s, p.Payload)
	}
}

func drawJSON(s *screen, doc json.RawMessage) {
	var plain string
	if doc[0] == '"' && json.Unmarshal(doc, &plain) == nil {
		s.quote(revealed(s, plain))
		return
	}
	var indented bytes.Buffer
	_ = json.Indent(&indented, doc, "", "  ") // it came out of a JSON document
	s.text(revealed(s, indented.String()))
}

// revealed returns a payload with its invisible characters marked, and says first if it has any.
func revealed(s *screen, payload string) string {
	shown, hidden := text.RevealPayload(payload)
	switch {
	case hidden == 1:
		s.line("It has 1 invisible character, which a model reads. It is shown between ⟦ and ⟧.")
	case hidden > 1:
		s.line("It has %s invisible characters, which a model reads. They are shown between ⟦ and ⟧.", hidden)
	}
	return shown
}
