package text

import (
	"regexp"
	"sync"
)

// Pattern compiles a regular expression at its first use. It is for one with a large
// count or a Unicode class, which would otherwise slow the start of every command.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
