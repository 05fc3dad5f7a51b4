package sink

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// lookalikes stand in for the characters that chat services act on. No escape
// would do: one message goes to services that each have their own, or none.
var lookalikes = map[byte]string{
	'<': "‹", '>': "›", '[': "［", ']': "］", '@': "＠", '&': "＆", '#': "＃",
	'*': "∗", '_': "＿", '~': "∼", '`': "ˋ", '|': "¦", '\\': "＼",
}

// markup matches text that begins with one of them. An ampersand acts only in an
// entity, a hash before a heading, and an underscore at the edge of a word: the
// first choice passes over ids and other words that have one inside.
var markup = text.Pattern(`[\pL\pN]+(?:_[\pL\pN]+)*|&#?[A-Za-z0-9]+;|^#+$|[<>\[\]@*_~|\\` + "`]")

var unbroken = regexp.MustCompile(`\S+`)

// inert returns s with nothing that a chat service would take for a mention, a
// labelled link, a style or HTML. A web address still works, and shows where it
// leads. own is the start of our links, which is left alone.
func inert(s, own string) string {
	return unbroken.ReplaceAllStringFunc(s, func(word string) string {
		kept, isLink := "", text.IsLink(word)
		if strings.HasPrefix(word, own) {
			kept = own
		}
		return kept + markup().ReplaceAllStringFunc(word[len(kept):], func(found string) string {
			standIn, acts := lookalikes[found[0]]
			switch {
			case !acts:
				return found
			case isLink:
				return fmt.Sprintf("%%%02X", found[0]) + found[1:]
			}
			return standIn + found[1:]
		})
	})
}
