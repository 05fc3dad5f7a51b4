package queue

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

// A line is the open todos of one subject on one endpoint. They run one at a
// time, and in each queue in the order of their priority and then their age.
//
// To decide whose turn it is, a Change reads only the front of the line, so the
// cost does not grow with those that wait. The front has every todo that is
// pending, running, postponed or waiting for a retry, and the first of each queue
// in which nothing runs. When one of those ends, the first behind it is read too.

// The places that a todo can have. They are stored. SQLite uses todos_by_line
// only for a query that repeats its condition, place > 0.
const (
	nowhere = iota // it has no subject, or is finished
	front
	behind
	beside // it is parallel, or is not due yet
)

// line is what a Change knows of one.
type line struct {
	// rows is its todos that the Change has, while they are being arranged.
	rows []*row
	// stopping is set while a canceled run may still be going.
	stopping bool
	cap      subjectCap
}

// lineOf names a line. A private subject is only its webhook's, so that no sender
// can name another's. The subject comes first, so that a list can find it on any endpoint.
func lineOf(subject, endpointID, privateTo string) string {
	if subject == "" {
		return ""
	}
	return subject + "\n" + endpointID + text.Prefixed("\n", privateTo)
}

// linesOf returns the range that holds a subject's lines on an endpoint or, with none, on
// all. Every such line begins alike, and none goes on with a byte as high as the tilde.
func linesOf(subject, endpointID string) (from, to string) {
	from = lineOf(subject, endpointID, "")
	return from, from + "~"
}

// inLines is a table of the todos, open or finished, in the range of lines from $1 to $2.
const inLines = `(SELECT * FROM todos WHERE line >= $1 AND line < $2 AND place > 0
	UNION ALL SELECT * FROM todos WHERE line >= $1 AND line < $2 AND line <> '' AND finished_at IS NOT NULL) AS todos `

// lineOn is the todo's line if it were on another endpoint.
func (r *row) lineOn(endpointID string) string {
	return strings.Replace(r.line, "\n"+r.endpointID, "\n"+endpointID, 1)
}

// subjectKey lets a worker keep something for a line, which the subject alone would not tell
// from a private one of the same name. It is empty for a todo that may run beside any other.
func (r *row) subjectKey() string {
	if !r.inLine() {
		return ""
	}
	sum := sha256.Sum256([]byte(r.line))
	return hex.EncodeToString(sum[:12])
}

// inLine reports whether the todo takes turns now.
func (r *row) inLine() bool { return !r.parallel && (r.place == front || r.place == behind) }

// rank is the order of a queue's todos in a line, as todos_by_line has it.
type rank struct {
	priority int
	queuedAt time.Time
	id       string
}

func (r *row) rank() rank { return rank{r.priority, r.queuedAt, r.id} }

func (a rank) before(b rank) bool {
	return cmp.Or(cmp.Compare(a.priority, b.priority), a.queuedAt.Compare(b.queuedAt), strings.Compare(a.id, b.id)) < 0
}

// touchedLines returns those in which a todo has moved. It also asks for the
// todo behind each that has left the front, which comes with the next read.
func (c *Change) touchedLines() (names []string) {
	type opening struct{ line, queue string }
	openings := map[opening]bool{}
	for _, r := range c.rows {
		stayed := r.state == r.read.state && r.cause == r.read.cause && r.line == r.read.line && r.queue == r.read.queue
		if r.line == "" || stayed || !c.disturbsLine(r) {
			continue
		}
		names = append(names, r.line, cmp.Or(r.read.line, r.line))
		if r.read.place == front && !r.parallel && r.state != state.Claimed {
			openings[opening{r.read.line, r.read.queue}] = true
		}
	}
	if len(openings) > 0 {
		c.write(false) // or one that has just ended could pass for the next
	}
	for o := range openings {
		db.Later(c.Tx, &c.expected.rows, (*row).fields, selectTodos+`WHERE t.line = $1 AND t.place > 0 AND t.place = 2 AND t.queue = $2
			ORDER BY t.priority, t.queued_at, t.id LIMIT 1`, o.line, o.queue)
		c.expected.asked = true
	}
	return append(names, c.expected.lines...)
}

// readLines reads the front and the blocks of each line that the Change does not
// have yet, together with whatever else has been asked for. Their subjects must be locked.
func (c *Change) readLines(names []string) error {
	var unread []string
	for _, name := range names {
		if name != "" && c.lines[name] == nil {
			c.lines[name], unread = &line{}, append(unread, name)
		}
	}
	var blocks []block
	if len(unread) > 0 {
		db.Later(c.Tx, &c.expected.rows, (*row).fields, selectTodos+`WHERE t.line = ANY($1) AND t.place > 0 AND t.place = 1`, unread)
		db.Later(c.Tx, &blocks, (*block).fields, selectBlocks+`WHERE line = ANY($1)`, unread)
	} else if !c.expected.asked {
		return nil
	}
	if err := c.flush(); err != nil {
		return err
	}
	c.keepBlocks(blocks)
	return nil
}

// flush runs all that has been asked for, and takes in the todos that it finds.
func (c *Change) flush() error {
	err := c.Tx.Flush()
	c.keep(c.expected.rows)
	c.expected = expected{}
	return err
}

func (c *Change) keepBlocks(blocks []block) {
	for _, b := range blocks {
		switch l := c.lines[b.line]; {
		case l == nil: // only its head has been read
		case b.run == "":
			l.cap = b.subjectCap
		default:
			l.stopping = true
		}
	}
}

// arrange gives the turn to the first todo of each queue, unless one is running.
func (l *line) arrange(now time.Time) {
	// A new todo ends every postponement. One that was debounced or scheduled is new when it is due.
	news := slices.ContainsFunc(l.rows, func(r *row) bool { return r.cause == wire.ForSubject && (r.read.state == "" || r.read.isEarly()) })
	busy, first := l.stopping, map[string]*row{}
	for _, r := range l.rows {
		if news && r.cause == wire.Postponed {
			r.join(now)
		}
		if !r.inLine() {
			continue
		}
		ahead := first[r.queue]
		if r.state == state.Claimed {
			busy, first[r.queue] = true, r
		} else if ahead == nil || ahead.state != state.Claimed && r.rank().before(ahead.rank()) {
			first[r.queue] = r
		}
	}
	for _, r := range l.rows {
		switch {
		case r.state != state.Pending && r.cause != wire.ForSubject && r.cause != wire.SubjectCap:
		case r.revoked: // it is about to become a dead letter
		case !r.parallel && first[r.queue] != r:
			r.moveTo(state.Waiting, wire.ForSubject, time.Time{}, behind)
		case !r.parallel && busy:
			r.moveTo(state.Waiting, wire.ForSubject, time.Time{}, front)
		case r.countsAgainstCap() && l.cap.reached(now):
			r.moveTo(state.Waiting, wire.SubjectCap, l.cap.ends(), front)
		default:
			r.start(now)
		}
	}
}
