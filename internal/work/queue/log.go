package queue

import (
	"context"
	"errors"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/wire"
)

// A log keeps its head, which is the unbroken start of its output, and whatever
// has come of the last wire.LogEnds bytes. Parts only ever add to its end.

const (
	// logBlock bounds a row, and divides wire.LogEnds. Past the head, each such
	// stretch of the output has one row at most, however small or scattered the parts are.
	logBlock = 16 << 10
	// lateLog is how long after its attempt's end a log takes more.
	lateLog = time.Hour
)

// logRow is the state of one attempt's log.
type logRow struct {
	todoID           string
	seq              int
	size, kept, head int
	closed           bool
}

// LogWritten is the result of WriteLog.
type LogWritten struct {
	NextOffset int `json:"next_offset" doc:"Where the output so far ends."`
}

// WriteLog adds a part to the log of the attempt that the token is from.
// It locks only that log, so no claim or lease call waits for it.
func (q *Queue) WriteLog(ctx context.Context, who access.Caller, in wire.LogInput) (LogWritten, error) {
	if len(in.Data) > wire.MaxLogPart {
		return LogWritten{}, fault.Invalid("data", "has %d bytes, and may have %d; send it in parts", len(in.Data), wire.MaxLogPart)
	}
	seq, err := q.logWriter(ctx, who, in)
	if err != nil {
		return LogWritten{}, err
	}
	transact := q.DB.Tx
	if len(in.Data) > logBlock {
		transact = func(ctx context.Context, fn func(*db.Tx) error) error { return q.DB.Bulk(ctx, who.OwnerID(), fn) }
	}
	var l logRow
	err = transact(ctx, func(tx *db.Tx) error {
		now := db.Now(q.Clock)
		// The key's lock lets the attempt change, but keeps it from being pruned and leaving this row behind.
		tx.Exec(`INSERT INTO logs (todo_id, seq, size, head, closed, written_at) SELECT todo_id, seq, 0, 0, FALSE, $3
			FROM attempts WHERE todo_id = $1 AND seq = $2 FOR KEY SHARE ON CONFLICT DO NOTHING`, in.ID, seq, now)
		l, err = db.One(ctx, tx, func(l *logRow) []any { return []any{&l.todoID, &l.seq, &l.size, &l.kept, &l.head, &l.closed} },
			`SELECT todo_id, seq, size, kept, head, closed FROM logs WHERE todo_id = $1 AND seq = $2 FOR UPDATE`, in.ID, seq)
		end, keptBefore := in.Offset+len(in.Data), l.kept
		switch {
		case err != nil:
			return db.Or(err, fault.Missing("todo"))
		case end <= l.size && (l.closed || !in.Last):
			return nil
		case l.closed:
			return fault.New(fault.Conflict, "this attempt's log has had its last part")
		case end > l.size && !q.KeepsLogs(who.OwnerID()):
			l.size = end // a gap, since a refusal would have the worker try again
		case end > l.size:
			seen := max(l.size-in.Offset, 0)
			err = l.add(ctx, tx, in.Offset+seen, in.Data[seen:])
		}
		tx.Exec(`UPDATE logs SET size = $3, head = $4, closed = $5, written_at = $6, kept = $7 WHERE todo_id = $1 AND seq = $2`, in.ID, seq, l.size, l.head, in.Last, now, l.kept)
		q.stores(tx, who.OwnerID(), l.kept-keptBefore)
		return err
	})
	return LogWritten{l.size}, err
}

// logWriter returns the seq of the attempt that the caller may write for. That goes
// by the attempt's endpoint and not the todo's, which may have moved since.
func (q *Queue) logWriter(ctx context.Context, who access.Caller, in wire.LogInput) (seq int, err error) {
	var ownerID, endpointID string
	var endedAt time.Time
	seq, err = db.One(ctx, q.DB, func(seq *int) []any { return []any{seq, &endpointID, &endedAt, &ownerID} },
		`SELECT seq, endpoint_id, ended_at, (SELECT owner_id FROM todos WHERE id = $1) FROM attempts WHERE todo_id = $1 AND token_hash = $2`,
		in.ID, secret.Hash(in.LeaseToken))
	switch {
	case errors.Is(err, db.ErrNoRows):
		if _, err = find(ctx, q.DB, who, in.ID); err == nil {
			err = errNotItsToken
		}
	case err != nil:
	case !who.Reaches(ownerID, endpointID):
		err = fault.Missing("todo")
	case !endedAt.IsZero() && q.Clock.Since(endedAt) > lateLog:
		err = fault.New(fault.Conflict, "this attempt ended over an hour ago, and its log takes no more")
	}
	return seq, err
}

// add stores data, which starts at or past the log's end, and removes what it pushes out of the tail.
func (l *logRow) add(ctx context.Context, tx *db.Tx, at int, data []byte) (err error) {
	end := at + len(data)
	if l.head == l.size && at == l.size {
		l.head = min(end, wire.LogEnds)
	}
	if block := at - at%logBlock; block < at && len(data) > 0 {
		before, err := db.One(ctx, tx, func(content *[]byte) []any { return []any{&at, content} },
			`SELECT start, content FROM log_blocks WHERE todo_id = $1 AND seq = $2 AND start >= $3 AND start + length(content) = $4`, l.todoID, l.seq, block, at)
		if errors.Is(err, db.ErrNoRows) { // there is a gap, which a row cannot span
			tx.Exec(`DELETE FROM log_blocks WHERE todo_id = $1 AND seq = $2 AND start >= $3`, l.todoID, l.seq, max(block, l.head))
		} else if err != nil {
			return err
		}
		data = append(before, data...)
	}
	if tail := end - wire.LogEnds; tail > l.head {
		const inTail = ` WHERE todo_id = $1 AND seq = $2 AND start >= $3 AND start < $4`
		tx.Exec(`DELETE FROM log_blocks`+inTail+` AND start + length(content) <= $4`, l.todoID, l.seq, l.head, tail)
		tx.Exec(`UPDATE log_blocks SET content = substr(content, CAST($4 - start + 1 AS INTEGER)), start = $4`+inTail, l.todoID, l.seq, l.head, tail)
	}
	for len(data) > 0 {
		n := min(len(data), logBlock-at%logBlock)
		tx.Exec(`INSERT INTO log_blocks (todo_id, seq, start, content) VALUES ($1, $2, $3, $4)
			ON CONFLICT (todo_id, seq, start) DO UPDATE SET content = excluded.content`, l.todoID, l.seq, at, data[:n])
		at, data = at+n, data[n:]
	}
	l.size = end
	l.kept, err = db.Value[int](ctx, tx, `SELECT CAST(COALESCE(SUM(length(content)), 0) AS BIGINT) FROM log_blocks WHERE todo_id = $1 AND seq = $2`, l.todoID, l.seq)
	return err
}
