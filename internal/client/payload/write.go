package payload

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/switchboard/switchboard/internal/platform/text"
)

const (
	pieceSize = 16 << 10
	// escapeSize is the length of \uXXXX.
	escapeSize = 6
	orderMark  = "\uFEFF"
)

// WriteMember writes the payload as the member of a JSON object that wire.Render would
// make of it, on one line, and with escapes for the characters that could steer a terminal.
func (c *Copy) WriteMember(w io.Writer) error {
	if !c.Text {
		return c.WriteBase64(w, `"payload_base64":"`, `"`)
	}
	document := func() *bufio.Reader {
		r := bufio.NewReaderSize(c.Reader(), pieceSize)
		if start, _ := r.Peek(len(orderMark)); string(start) == orderMark {
			_, _ = r.Discard(len(orderMark))
		}
		return r
	}
	if portable(document()) {
		var c compactor
		return convert(w, document(), `"payload":`, "", func(piece []byte) string { return text.EscapeControls(c.compact(piece)) })
	}
	return c.WriteText(w, `"payload":"`, `"`, func(piece []byte) string {
		quoted, _ := json.Marshal(string(piece)) // a string always encodes
		return text.EscapeControls(quoted[1 : len(quoted)-1])
	})
}

// WriteBase64 writes the payload in base64, between two texts.
func (c *Copy) WriteBase64(w io.Writer, before, after string) error {
	out := bufio.NewWriterSize(w, pieceSize) // which keeps its first error for Flush
	_, _ = out.WriteString(before)
	encoder := base64.NewEncoder(base64.StdEncoding, out)
	if _, err := io.Copy(encoder, c.Reader()); err != nil {
		return err
	}
	_ = encoder.Close()
	_, _ = out.WriteString(after)
	return out.Flush()
}

// WriteText writes what spell makes of each piece of the payload, between two texts.
// No piece ends inside a character, a CRLF or a character's JSON escapes.
func (c *Copy) WriteText(w io.Writer, before, after string, spell func(piece []byte) string) error {
	return convert(w, bufio.NewReaderSize(c.Reader(), pieceSize), before, after, spell)
}

func convert(w io.Writer, r *bufio.Reader, before, after string, spell func([]byte) string) error {
	for {
		piece, err := r.Peek(pieceSize)
		if errors.Is(err, io.EOF) {
			_, err = io.WriteString(w, before+spell(piece)+after)
			return err
		} else if err != nil {
			return err
		}
		piece = piece[:cut(piece)]
		if _, err := io.WriteString(w, before+spell(piece)); err != nil {
			return err
		}
		_, _ = r.Discard(len(piece))
		before = ""
	}
}

// cut returns a place near the end of a full piece that divides nothing.
func cut(piece []byte) int {
	for i := len(piece) - escapeSize; i > escapeSize; i-- {
		inEscape := bytes.IndexByte(piece[i-escapeSize:i], '\\') >= 0
		beginsOne := piece[i] == '\\' && piece[i-1] != '\\' && !isLowHalf(piece[i:])
		if utf8.RuneStart(piece[i]) && (piece[i-1] != '\r' || piece[i] != '\n') && (!inEscape || beginsOne) {
			return i
		}
	}
	// It is all backslashes, second halves or bytes that are no text. An even length keeps the first in pairs.
	i := len(piece) - escapeSize
	for back := i; back > i-utf8.UTFMax; back-- {
		if utf8.RuneStart(piece[back]) {
			return back
		}
	}
	return i
}

// isLowHalf reports whether s begins with the escape of a surrogate pair's second half.
func isLowHalf(s []byte) bool { return s[1] == 'u' && s[2]|' ' == 'd' && s[3]|' ' >= 'c' }

// compactor drops the white space between the tokens of valid JSON.
type compactor struct{ inString, escaped bool }

func (c *compactor) compact(piece []byte) []byte {
	out := make([]byte, 0, len(piece))
	for _, b := range piece {
		if c.inString || b > ' ' {
			out = append(out, b)
		}
		c.inString = c.inString != (b == '"' && !c.escaped)
		c.escaped = b == '\\' && !c.escaped
	}
	return out
}
