package queue

import (
	"encoding/base64"
	"math"

	"github.com/switchboard/switchboard/internal/platform/page"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

// These keep a result for a model within wire.MaxResult, as clients cut a longer one blindly.

const (
	unlimited = math.MaxInt32
	// wrapping covers the flags, names and numbers that are added to what was measured.
	wrapping = 200
	// notesRoom is what attempts and history keep, however large the brief could be.
	notesRoom = 4 << 10
	// shortestNote is what a summary is cut to before whole attempts are left out.
	shortestNote = 128
)

// sizeOf is at least the size of v in a result.
func sizeOf[T any](v T) int {
	line, _ := text.JSONLine(v) // results always encode
	return len(line)
}

// notes is what earlier work left for the reader of a todo.
type notes struct {
	Attempts []wire.Attempt
	History  []wire.Earlier
}

// share returns the room for a todo's payload, and a function that then fits the notes beside it.
func (n *notes) share(todo wire.Todo, leaseToken string, room int) (forPayload int, fit func(wire.Payload) (left int)) {
	if room == unlimited {
		return room, func(wire.Payload) int { return room }
	}
	room -= sizeOf(todo) + len(leaseToken) + wrapping
	size := sizeOf(n)
	return room - min(size, notesRoom), func(p wire.Payload) int {
		room -= len(p.Payload) + len(p.Brief) + base64.StdEncoding.EncodedLen(len(p.Base64))
		for limit := wire.MaxSummary; size > room && limit >= shortestNote; limit /= 2 {
			n.shorten(limit)
			size = sizeOf(n)
		}
		for ; size > room && len(n.Attempts) > 1; size = sizeOf(n) {
			n.Attempts = n.Attempts[1:]
		}
		return room - size
	}
}

// shorten cuts each text to limit bytes of JSON. A link is of no use once it is cut, so it goes.
func (n *notes) shorten(limit int) {
	note := func(who, summary, artifact *string) {
		*who, *summary = text.Shorten(*who, limit, limit), text.Shorten(*summary, limit, limit)
		if text.QuotedSize(*artifact) > limit {
			*artifact = ""
		}
	}
	for i := range n.Attempts {
		note(&n.Attempts[i].Claimant, &n.Attempts[i].Summary, &n.Attempts[i].Artifact)
	}
	for i := range n.History {
		note(&n.History[i].Title, &n.History[i].Summary, &n.History[i].Artifact)
	}
}

// fitPart leaves for the next part what escapes or base64 would make too long.
func fitPart(part wire.Part) wire.Part {
	const room = wire.MaxResult - wrapping
	read := len(part.Data) + len(part.Base64)
	part.Data, part.Base64 = text.FitQuoted(part.Data, room), part.Base64[:min(len(part.Base64), room/4*3)]
	if kept := len(part.Data) + len(part.Base64); kept < read {
		part.NextOffset = part.Offset + kept
	}
	return part
}

// fitList ends a page early, and leads on from there.
func fitList(list List) List {
	room := wire.MaxResult - wrapping
	for i, todo := range list.Todos {
		room -= sizeOf(todo)
		if room < 0 && i > 0 {
			return List{list.Todos[:i], list.Total, page.Reach{Next: page.Next{NextCursor: list.Todos[i-1].ID}}}
		}
	}
	return list
}
