// Package output handles what a command prints. It masks secrets, says which
// todo a line is from, and keeps the two ends of it all for the server.
package output

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

// pageSize divides wire.LogEnds.
const pageSize = 32 << 10

// Log is an attempt's output on its way to the server. However much is written, it holds
// only the start and the latest of it, and those only until they are sent. It never waits.
type Log struct {
	mu sync.Mutex
	// pages has the output by its offset over pageSize.
	pages map[int][]byte
	// size counts all that was written, and sent how much of that is stored or lost.
	size, sent int
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pages == nil {
		l.pages = map[int][]byte{}
	}
	for rest := p; len(rest) > 0; {
		i, n := l.size/pageSize, min(len(rest), pageSize-l.size%pageSize)
		if old := i - wire.LogEnds/pageSize - 1; l.pages[i] == nil && old >= wire.LogEnds/pageSize {
			l.pages[i] = l.pages[old][:0]
			delete(l.pages, old)
		}
		l.pages[i], l.size, rest = append(slices.Grow(l.pages[i], pageSize-len(l.pages[i])), rest[:n]...), l.size+n, rest[n:]
	}
	return len(p), nil
}

// read returns the output between two offsets, which must still be held.
func (l *Log) read(from, to int) (data []byte) {
	data = slices.Grow(data, to-from)
	for from < to {
		n := min(to-from, pageSize-from%pageSize)
		data, from = append(data, l.pages[from/pageSize][from%pageSize:][:n]...), from+n
	}
	return data
}

// Send passes what has been written to store, in parts. After an error, the next call
// goes on from there. With last, nothing more may be written. Calls must not overlap.
func (l *Log) Send(ctx context.Context, last bool, store func(context.Context, wire.LogInput) error) error {
	l.mu.Lock()
	goal := l.size // or a command that prints without a rest would keep this call going
	l.mu.Unlock()
	for more := last || l.sent < goal; more; {
		part := l.next()
		end := part.Offset + len(part.Data)
		more = end < goal
		part.Last = last && !more
		if err := store(ctx, part); err != nil {
			return err
		}
		l.forget(end)
	}
	return nil
}

func (l *Log) next() wire.LogInput {
	l.mu.Lock()
	defer l.mu.Unlock()
	from, to := l.sent, min(l.size, wire.LogEnds)
	if from >= wire.LogEnds {
		from, to = max(from, l.size-wire.LogEnds), l.size
	}
	return wire.LogInput{Offset: from, Data: l.read(from, min(to, from+wire.MaxLogPart))}
}

// forget drops what has been sent, but for what End needs.
func (l *Log) forget(sent int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sent = sent
	maps.DeleteFunc(l.pages, func(i int, _ []byte) bool { return i < sent/pageSize-1 })
}

// End returns the last n bytes or a few less, to begin at a character, and whether more came before. n is 32 KiB at most.
func (l *Log) End(n int) (end []byte, cut bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	end = l.read(max(l.size-n, 0), l.size)
	if cut = l.size > n; cut {
		end = text.WholeStart(end)
	}
	return end, cut
}
