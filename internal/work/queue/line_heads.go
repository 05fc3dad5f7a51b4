package queue

import (
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/wire"
)

// Most arrivals find their line empty, or go to its back and move no other todo.
// Telling that takes a few columns of the line's front, so only the rest read it whole.

// head is that much of a todo at the front of a line.
type head struct {
	line, queue string
	postponed   bool
	rank
}

func (h *head) fields() []any {
	return []any{&h.line, &h.queue, &h.postponed, &h.priority, &h.queuedAt, &h.id}
}

// readHeads is readLines for the lines that arrivals are expected in.
func (c *Change) readHeads(names []string) error {
	var heads []head
	var blocks []block
	if len(names) > 0 {
		db.Later(c.Tx, &heads, (*head).fields, `SELECT line, queue, cause = 'postponed', priority, queued_at, id FROM todos
			WHERE line = ANY($1) AND place > 0 AND place = 1`, names)
		db.Later(c.Tx, &blocks, (*block).fields, selectBlocks+`WHERE line = ANY($1)`, names)
	}
	if err := c.flush(); err != nil {
		return err
	}
	c.heads = map[string][]head{}
	for _, h := range heads {
		c.heads[h.line] = append(c.heads[h.line], h)
	}
	for _, name := range names {
		if c.heads[name] == nil && c.lines[name] == nil {
			c.lines[name] = &line{}
		}
	}
	c.keepBlocks(blocks)
	return nil
}

// disturbsLine reports whether a todo's move can change whose turn it is.
func (c *Change) disturbsLine(r *row) bool {
	isNew := r.read.state == ""
	if (isNew || r.read.isEarly()) && (r.isEarly() || !r.state.Open()) {
		return false // it was not in line, and is not now
	}
	if !isNew || !r.inLine() || r.cause != wire.ForSubject {
		return true
	}
	atBack := false
	for _, h := range c.heads[r.line] {
		if h.postponed { // a new todo ends that
			return true
		}
		atBack = atBack || h.queue == r.queue && h.before(r.rank())
	}
	return !atBack
}
