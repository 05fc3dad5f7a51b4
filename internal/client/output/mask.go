package output

import (
	"bytes"
	"cmp"
	"io"
	"slices"
)

const mask = "***"

// Masker passes one stream on with its secrets masked, however the writes divide them.
// It never fails: a full disk under the worker's log is no fault of the command.
type Masker struct {
	secrets Secrets
	to      io.Writer
	// kept is the end of what was written, if that may be the start of a secret.
	// Its first masked bytes are part of one that has been replaced already.
	kept   []byte
	masked int
}

// Masker returns one that writes to w.
func (s Secrets) Masker(w io.Writer) *Masker { return &Masker{secrets: s, to: w} }

func (m *Masker) Write(p []byte) (int, error) {
	m.kept = append(m.kept, p...)
	m.pass(len(m.kept) - m.undecided())
	return len(p), nil
}

// Flush passes on what was kept back. Call it at the stream's end.
func (m *Masker) Flush() { m.pass(len(m.kept)) }

// undecided returns the length of the longest end of kept that a secret begins with and goes on from.
func (m *Masker) undecided() (longest int) {
	for _, secret := range m.secrets {
		for n := min(len(secret)-1, len(m.kept)); n > longest; n-- {
			if bytes.HasSuffix(m.kept, secret[:n]) {
				longest = n
			}
		}
	}
	return longest
}

// pass writes the first n bytes of kept. Secrets that overlap get one mask.
func (m *Masker) pass(n int) {
	var out []byte
	done := m.masked
	for _, found := range m.find(n) {
		if found.from >= done {
			out = append(append(out, m.kept[done:found.from]...), mask...)
		}
		done = max(done, found.to)
	}
	if rest := m.kept[min(done, n):n]; out == nil {
		out = rest
	} else {
		out = append(out, rest...)
	}
	if len(out) > 0 {
		_, _ = m.to.Write(out)
	}
	m.kept, m.masked = append(m.kept[:0], m.kept[n:]...), max(done-n, 0)
}

type span struct{ from, to int }

// find returns the secrets that begin in the first n bytes of kept, in order.
func (m *Masker) find(n int) (found []span) {
	for _, secret := range m.secrets {
		for from := 0; ; from++ {
			i := bytes.Index(m.kept[from:], secret)
			from += i
			if i < 0 || from >= n {
				break
			}
			found = append(found, span{from, from + len(secret)})
		}
	}
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	return found
}
