package queue

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

// ReadLogInput picks a part of an attempt's output.
type ReadLogInput struct {
	wire.TodoRef
	Attempt int `json:"attempt,omitempty" minimum:"1" maximum:"1000000000" doc:"The latest attempt with this number. The default is the latest of all."`
	Run     int `json:"run,omitempty" minimum:"1" maximum:"1000000000" doc:"The attempt with this run, for one whose number was used again."`
	Offset  int `json:"offset,omitempty" minimum:"-262144" maximum:"1000000000000000" doc:"The next_offset of the part before. Below zero, it counts back from the end."`
}

// LogPart is a part of an attempt's output.
type LogPart struct {
	Data       string `json:"data" doc:"Text from the agent. A line in brackets stands for output that was left out."`
	NextOffset int    `json:"next_offset"`
	Done       bool   `json:"done" doc:"No more follows. If it is false and data is empty, ask again in a moment."`
	Run        int    `json:"run,omitempty" doc:"Pass it with next_offset, to stay with this attempt. Absent if there is none yet."`
}

// LastLines returns at most n of a part that was read from the end, made safe to show, and whether there are earlier ones.
func (p LogPart) LastLines(n int) (lines []string, more bool) {
	output := strings.TrimRight(text.Output(p.Data), "\n")
	if output == "" {
		return nil, false
	}
	lines, more = strings.Split(output, "\n"), p.NextOffset > len(p.Data)
	if more && len(lines) > 1 { // the first has lost its start
		lines = lines[1:]
	}
	return lines[max(len(lines)-n, 0):], more || len(lines) > n
}

// logState is an attempt, and its log if it has one.
type logState struct {
	logRow
	outcome            wire.Outcome
	endedAt, writtenAt time.Time
}

// over reports whether no more output is expected. A worker that crashed never
// says so, and one that was cut off may go on for a moment.
func (l logState) over(now time.Time) bool {
	switch {
	case l.closed || l.outcome == "":
		return l.closed
	case l.writtenAt.After(l.endedAt):
		return now.Sub(l.writtenAt) >= lastWords
	}
	return l.outcome != wire.Canceled || now.Sub(l.endedAt) >= lastWords
}

// ReadLog returns a part of an attempt's output, as text.
func (q *Queue) ReadLog(ctx context.Context, who access.Caller, in ReadLogInput) (LogPart, error) {
	r, err := find(ctx, q.DB, who, in.ID)
	if err != nil {
		return LogPart{}, err
	}
	l, err := db.One(ctx, q.DB, func(l *logState) []any {
		return []any{&l.seq, &l.outcome, &l.endedAt, &l.size, &l.closed, &l.writtenAt}
	}, `SELECT a.seq, outcome, ended_at, COALESCE(size, 0), COALESCE(closed, FALSE), written_at
		FROM attempts a LEFT JOIN logs l ON l.todo_id = $1 AND l.seq = a.seq
		WHERE a.todo_id = $1 AND $2 IN (0, number) AND $3 IN (0, a.seq) ORDER BY a.seq DESC LIMIT 1`, r.id, in.Attempt, in.Run)
	if errors.Is(err, db.ErrNoRows) && in.Attempt+in.Run == 0 {
		return LogPart{Done: !r.state.Open()}, nil
	} else if err != nil {
		return LogPart{}, db.Or(err, fault.Missing("attempt"))
	}
	if in.Offset < 0 {
		in.Offset = max(l.size+in.Offset, 0)
	}
	in.Offset = min(in.Offset, l.size)
	at, data, err := keptFrom(ctx, q.DB, r.id, l.seq, in.Offset, l.size)
	if err != nil {
		return LogPart{}, err
	}
	over := l.over(q.Clock.Now())
	if at+len(data) < l.size || !over {
		whole := text.WholeEnd(data)
		if len(whole) == 0 && len(data) > 0 && at+len(data) < l.size { // the gap has the rest of this character
			at, data, err = keptFrom(ctx, q.DB, r.id, l.seq, at+len(data), l.size)
			whole = text.WholeEnd(data)
		}
		data = whole
	}
	gap := at > in.Offset
	if at > 0 {
		whole := text.WholeStart(data)
		at, data = at+len(data)-len(whole), whole
	}
	part := LogPart{Data: text.Clean(string(data)), NextOffset: at + len(data), Run: l.seq}
	if gap {
		part.Data = fmt.Sprintf("\n[%s left out]\n%s", text.Plural(at-in.Offset, "byte"), part.Data)
	}
	part.Done = over && part.NextOffset >= l.size
	return part, err
}

// keptFrom returns the first unbroken stretch of a log between two offsets, or as
// much of it as one call may read, and where it starts. With none, that is the end.
func keptFrom(ctx context.Context, q db.Querier, todoID string, seq, from, end int) (at int, data []byte, err error) {
	type block struct {
		start   int
		content []byte
	}
	blocks, err := db.All(ctx, q, func(b *block) []any { return []any{&b.start, &b.content} },
		`SELECT start, content FROM log_blocks WHERE todo_id = $1 AND seq = $2 AND start > $3 AND start < $4 AND start + length(content) > $5
		ORDER BY start LIMIT $6`, todoID, seq, from-logBlock, end, from, wire.MaxLogPart/logBlock)
	if len(blocks) == 0 {
		return end, nil, err
	}
	first := blocks[0].start
	for _, b := range blocks {
		if b.start == first+len(data) {
			data = append(data, b.content...)
		}
	}
	at = max(first, from)
	return at, data[at-first:], err
}
