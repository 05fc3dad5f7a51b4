package brief

import (
	"bytes"
	"slices"

	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

const (
	// maxWord is the longest string that is never cut, which covers names and
	// hashes. A longer one keeps about that much at least.
	maxWord = 128
	// maxOpened is how many levels are kept below the end of a path. Each is read anew.
	maxOpened = 6
)

// fitting gives room to values, and then shares what is left among the long texts.
type fitting struct {
	size, used int
	// written is the bytes so far of what people wrote.
	written int
	cut     bool
	later   []turn
	long    []longText
	scratch []byte
}

// turn is a value that waits for room.
type turn struct {
	*value
	// behind is the items that follow it in its list.
	behind []*value
	opened int
}

type longText struct {
	*value
	size int
}

// fit goes in rounds. A path is followed to its end at once, but each level below
// that, and each further item of a list, waits a round. So no list crowds out the rest.
func (f *fitting) fit(root *value) {
	for f.later = []turn{{value: root}}; len(f.later) > 0; {
		round := f.later
		f.later = nil
		for _, t := range round {
			f.keep(t)
		}
	}
	f.shareText()
}

func (f *fitting) keep(t turn) {
	if !f.reserve(t.value) {
		f.cut = true
		return
	}
	t.kept = true
	if len(t.behind) > 0 {
		f.later = append(f.later, turn{t.behind[0], t.behind[1:], t.opened})
	}
	opens := t.raw != nil && (t.kind == '{' || t.kind == '[')
	if opens && t.opened == maxOpened {
		f.cut = true
		return
	}
	if opens {
		level := newReader(t.raw).read(oneLevel)
		t.inner, t.more, t.opened = level.inner, level.more, t.opened+1
	}
	f.cut = f.cut || t.more
	for _, inner := range t.inner {
		inner.loose = inner.loose || t.loose
	}
	for i, inner := range t.inner {
		next := turn{value: inner, opened: t.opened}
		if t.kind == '[' {
			next.behind = t.inner[i+1:]
		}
		if opens || inner.loose {
			f.later = append(f.later, next)
		} else {
			f.keep(next)
		}
		if t.kind == '[' {
			break
		}
	}
}

// reserve takes room for a value without its contents. Values may fill two
// thirds of a brief, or one if no path names them, and long texts get the rest.
func (f *fitting) reserve(v *value) bool {
	cost, size := len("{}"), 0
	switch v.kind {
	case '{', '[':
	case '"':
		f.scratch = appendText(f.scratch[:0], v.raw, MaxText)
		size, cost = len(f.scratch), maxWord
		if size <= maxWord {
			v.encoded = appendQuoted(make([]byte, 0, size+len(`""`)), f.scratch)
			cost = len(v.encoded)
		}
	default:
		if len(v.raw) > maxWord || !wire.Portable(v.raw) {
			return false
		}
		v.encoded, cost = v.raw, len(v.raw)
	}
	cost += text.QuotedSize(v.name) + len(":,")
	if f.used+cost > 2*f.size/3 || v.loose && f.used+cost > f.size/3 {
		return false
	}
	f.used += cost
	if size > maxWord {
		f.long = append(f.long, longText{v, size})
	} else if bytes.IndexByte(f.scratch[:size], ' ') >= 0 { // a name, a hash or a link has none
		f.written += size
	}
	return true
}

// shareText gives each long text an even share, and what a short one leaves to the longer.
func (f *fitting) shareText() {
	slices.SortStableFunc(f.long, func(a, b longText) int { return a.size - b.size })
	f.used -= maxWord * len(f.long)
	for i, t := range f.long {
		sharing := len(f.long) - i
		f.scratch = appendText(f.scratch[:0], t.raw, MaxText)
		kept := text.Shorten(text.View(f.scratch), (MaxText-f.written)/sharing, (f.size-f.used)/sharing)
		t.encoded = appendQuoted(nil, []byte(kept))
		f.cut = f.cut || kept != text.View(f.scratch)
		f.written, f.used = f.written+len(kept), f.used+len(t.encoded)
	}
}
