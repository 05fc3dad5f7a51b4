package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

// payloadCommand is for todos and events, whose operations take the same input but for the path.
func payloadCommand(operation string) *cobra.Command {
	var path string
	cmd := remote("payload ID", "Write its whole payload, byte for byte unless to a terminal", func(r *run) error {
		// All of it is read first, so that a failure leaves no half of a file.
		data, err := wire.Gather(func(span wire.Span) (wire.Part, error) {
			part, _, err := fetch[wire.Part](r, operation, wire.ReadInput{TodoRef: wire.TodoRef{ID: r.arg}, Path: path, Span: span})
			return part, err
		})
		if err != nil {
			return err
		}
		out := r.cmd.OutOrStdout()
		switch {
		case r.json && utf8.Valid(data):
			return printValue(r, wire.Part{Data: string(data), PayloadSize: len(data)}, nil)
		case r.json:
			return printValue(r, wire.Part{Base64: data, PayloadSize: len(data)}, nil)
		case isTerminal(out):
			shown, _ := text.RevealPayload(printable(string(data)))
			_, err = fmt.Fprintln(out, strings.TrimSuffix(shown, "\n"))
		default:
			_, err = out.Write(data)
		}
		return err
	})
	if operation == "read_payload" {
		cmd.Flags().StringVar(&path, "path", "", "only the JSON at this `path`, such as pull_request.labels")
	}
	return cmd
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
