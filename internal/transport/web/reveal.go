package web

import (
	"bytes"
	"html"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// reveal shows the invisible characters in a page's text, so that no template has
// to know which of its values a stranger wrote. Attributes and text areas stay as
// they are, since forms send them back. Templates escape every < and > in a value,
// so those that are left are the ends of our own tags.
func reveal(page []byte) []byte {
	out := make([]byte, 0, len(page))
	for piece := range bytes.SplitAfterSeq(page, []byte(">")) {
		end := bytes.IndexByte(piece, '<')
		if end > 0 && !bytes.HasPrefix(piece[end:], []byte("</textarea")) {
			plain := html.UnescapeString(text.View(piece[:end]))
			if shown := text.Reveal(plain); shown != plain {
				out, piece = append(out, html.EscapeString(shown)...), piece[end:]
			}
		}
		out = append(out, piece...)
	}
	return out
}
