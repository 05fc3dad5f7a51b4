package output

import (
	"bytes"
	"io"
)

// longestLine is where Lines breaks a line that does not end.
const longestLine = 1 << 20

// Lines passes one stream on in whole lines, each behind a prefix. It never fails.
type Lines struct {
	Prefix string
	// To must keep each write whole, as a Spool does, if others write to it too.
	To io.Writer

	begun []byte
}

func (l *Lines) Write(p []byte) (int, error) {
	var out []byte
	for piece := range bytes.Lines(p) {
		l.begun = append(l.begun, piece...)
		if bytes.HasSuffix(piece, []byte("\n")) || len(l.begun) >= longestLine {
			out = append(append(append(out, l.Prefix...), bytes.TrimSuffix(l.begun, []byte("\n"))...), '\n')
			l.begun = l.begun[:0]
		}
	}
	if out != nil {
		_, _ = l.To.Write(out)
	}
	return len(p), nil
}

// Flush ends a line that was begun. Call it at the stream's end.
func (l *Lines) Flush() {
	if len(l.begun) > 0 {
		_, _ = l.Write([]byte("\n"))
	}
}
