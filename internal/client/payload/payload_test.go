package payload

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

func copyOf(data []byte) *Copy { return &Copy{Size: len(data), Text: utf8.Valid(data), memory: data} }

// FuzzAMemberIsWhatRenderMakes also moves each payload to where a piece ends.
func FuzzAMemberIsWhatRenderMakes(f *testing.F) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for _, seed := range []string{
		`{"id": 1234567890123456789, "html": "<&> \" \\", "a": [true, false, null, {}, [ ]]}`, " [1, -2.50e+3]\r\n", "\uFEFF{}", "\uFEFF", "\uFEFFtext",
		`"\u0000\ud83d\ude00\/"`, `"\u12"`, `"\x"`, "\"a\u009b\x7f\u202e\u2028日本語\"", "a\x00b <\u202e>", "\"\t\"", "caf\xe9", `{"cut":`, "{}{}", "[1,]", `{"a":1,}`, `{1:2}`, "[1 2]",
		"tru", "01", "-", "1.", ".5", "1e", "-0e999", "1e308", "1e309", "0.001e311", "0.001e312", "1.7976931348623158e308", "1.7976931348623159e308", "1e-999",
		strings.Repeat("9", 308), strings.Repeat("9", 309), nested(wire.MaxDepth), nested(wire.MaxDepth + 1),
		`"` + strings.Repeat(`\\`, pieceSize) + `" `, strings.Repeat(`\udc00日`, pieceSize/4), strings.Repeat(`\\日`, pieceSize),
	} {
		f.Add([]byte(seed), uint8(0))
		f.Add([]byte(seed), uint8(len(seed)/2+escapeSize))
	}
	f.Fuzz(func(t *testing.T, data []byte, beforeEnd uint8) {
		if beforeEnd > 0 || len(data) == 0 {
			data = append(bytes.Repeat([]byte(" "), pieceSize-int(beforeEnd)), data...)
		}
		var got strings.Builder
		err := copyOf(data).WriteMember(&got)
		line, _ := text.JSONLine(wire.Render(data))
		if want := text.EscapeControls(line); err != nil || "{"+got.String()+"}\n" != want {
			t.Fatalf("got %.300q, %v; want %.300q", got.String(), err, want)
		}
	})
}

func TestNoPieceEndsInsideAHiddenCharacter(t *testing.T) {
	for _, hidden := range []string{`\u200b`, `\udb40\udc41`, "\U000E0041", `a\\\u200b`} {
		for shift := range 13 {
			whole := strings.Repeat("a", shift) + strings.Repeat(hidden, pieceSize/3)
			found := 0
			_ = copyOf([]byte(whole)).WriteText(io.Discard, "", "", func(piece []byte) string {
				_, n := text.RevealPayload(string(piece))
				found += n
				return ""
			})
			if found != pieceSize/3 {
				t.Errorf("%q after %d bytes: %d of %d were found", hidden, shift, found, pieceSize/3)
			}
		}
	}
}

func TestACopyLeavesNoFileAndNeedsNone(t *testing.T) {
	dir := t.TempDir()
	for _, tmp := range []string{dir, dir + "/missing"} {
		t.Setenv("TMPDIR", tmp)
		parts := map[int]wire.Part{0: {Data: "ab", NextOffset: 2}, 2: {Base64: []byte{0xff}}}
		c, err := Fetch(func(span wire.Span) (wire.Part, error) { return parts[span.Offset], nil })
		if err != nil {
			t.Fatal(err)
		}
		if data, _ := io.ReadAll(c.Reader()); string(data) != "ab\xff" || c.Text || (c.file != nil) != (tmp == dir) {
			t.Errorf("got %q, %+v", data, c)
		}
		c.Close()
		_, err = Fetch(func(span wire.Span) (wire.Part, error) {
			return parts[0], map[int]error{2: os.ErrClosed}[span.Offset]
		})
		if left, _ := os.ReadDir(dir); !errors.Is(err, os.ErrClosed) || len(left) > 0 {
			t.Errorf("the error is %v, and %v is left", err, left)
		}
	}
}
