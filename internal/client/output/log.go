// Package output handles what a command prints. It masks secrets, says which
// todo a line is from, and keeps the two ends of it all for the server.
package output

import (
	"context"
	"sync"
	"unicode/utf8"

	"github.com/switchboard/switchboard/internal/wire"
)

// Log is an attempt's output on its way to the server. However much is
// written, it holds only the start and the latest of it, and never waits.
type Log struct {
	mu sync.Mutex
	// head is the start of the output. tail is the end of what came after that.
	head, tail []byte
	// size counts all that was written, and sent how much of that is stored or lost.
	size, sent int
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	room := min(wire.LogEnds-len(l.head), len(p))
	l.head, l.tail, l.size = append(l.head, p[:room]...), append(l.tail, p[room:]...), l.size+len(p)
	if len(l.tail) > 2*wire.LogEnds { // at twice the size, so that each byte is moved once at most
		l.tail = append(l.tail[:0], l.tail[len(l.tail)-wire.LogEnds:]...)
	}
	return len(p), nil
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
		l.sent = end
	}
	return nil
}

func (l *Log) next() wire.LogInput {
	l.mu.Lock()
	defer l.mu.Unlock()
	from, rest := l.sent, l.head[min(l.sent, len(l.head)):]
	if len(rest) == 0 {
		from = max(from, l.size-wire.LogEnds)
		rest = l.tail[len(l.tail)-(l.size-from):]
	}
	return wire.LogInput{Offset: from, Data: append([]byte(nil), rest[:min(len(rest), wire.MaxLogPart)]...)}
}

// End returns the last n bytes or a few less, to begin at a character, and whether more came before.
func (l *Log) End(n int) (end []byte, cut bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	fromTail := min(n, len(l.tail))
	end = append(end, l.head[max(len(l.head)-(n-fromTail), 0):]...)
	end = append(end, l.tail[len(l.tail)-fromTail:]...)
	cut = l.size > n
	for i := 1; cut && i < utf8.UTFMax && len(end) > 0 && !utf8.RuneStart(end[0]); i++ {
		end = end[1:]
	}
	return end, cut
}
