package queue

import (
	"context"
	"fmt"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
)

// lastWords is how long a canceled run keeps its subject after its worker has been told.
const lastWords = time.Minute

// block keeps a line waiting. It is a canceled run that may still be going or, with no run, the subject's cap.
type block struct {
	line, run                    string
	ownerID, endpointID, subject string
	subjectCap
}

const selectBlocks = `SELECT line, run, owner_id, endpoint_id, subject, cap, since, until FROM line_blocks `

func (b *block) fields() []any {
	return []any{&b.line, &b.run, &b.ownerID, &b.endpointID, &b.subject, &b.perHour, &b.since, &b.until}
}

func (c *Change) saveBlock(r *row, run string, limit subjectCap, endsAt time.Time) {
	c.Tx.Exec(`INSERT INTO line_blocks (line, run, owner_id, endpoint_id, subject, cap, since, until, ends_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
		ON CONFLICT (line, run) DO UPDATE SET cap = $6, since = $7, until = $8, ends_at = $9`,
		r.line, run, r.ownerID, r.endpointID, r.subject, limit.perHour, limit.since, limit.until, endsAt)
}

// removeBlock must come before the Change reads the line.
func (c *Change) removeBlock(line, run string) {
	c.Tx.Exec(`DELETE FROM line_blocks WHERE line = $1 AND run = $2`, line, run)
	c.expected.lines = append(c.expected.lines, line)
}

func runOf(todoID string, seq int) string { return fmt.Sprint(todoID, " ", seq) }

// blockForRun keeps the line of a claimed todo waiting until its lease would have ended.
// After an outage that may be later than the todo says, since a lease is extended only once it is due.
func (c *Change) blockForRun(r *row) {
	until, _ := c.grace(r, c.now) // the transaction keeps a query's error, and its commit returns it
	if until.Before(r.dueAt) {
		until = r.dueAt
	}
	c.saveBlock(r, runOf(r.id, r.claims), subjectCap{since: c.now}, until)
	if l := c.lines[r.line]; l != nil {
		l.stopping = true
	}
}

// hearFromCanceled follows a call with the token of a canceled attempt. A report
// means that the run is over. A heartbeat is refused, so the run is about to be.
func (c *Change) hearFromCanceled(r *row, l lease, report bool) {
	line, run := r.lineOn(l.endpointID), runOf(r.id, l.seq)
	switch {
	case line == "":
	case report:
		c.removeBlock(line, run)
	default:
		c.Tx.Exec(`UPDATE line_blocks SET ends_at = $3 WHERE line = $1 AND run = $2 AND ends_at > $3`, line, run, c.now.Add(lastWords))
	}
}

// reapBlocks removes the blocks whose time is over, and lets their lines go on.
func (q *Queue) reapBlocks(ctx context.Context) error {
	const over = `ends_at <= $1`
	for {
		due, err := db.All(ctx, q.DB, (*block).fields, selectBlocks+`WHERE `+over+` ORDER BY ends_at LIMIT $2`, q.Clock.Now(), batchSize)
		if err != nil || len(due) == 0 {
			return err
		}
		for _, b := range due {
			err := q.Change(ctx, func(c *Change) error {
				c.Tx.LockNames([]string{lockName(b.ownerID, b.subject)})
				b, err := db.One(ctx, c.Tx, (*block).fields, selectBlocks+`WHERE `+over+` AND line = $2 AND run = $3`, c.now, b.line, b.run)
				switch {
				case err != nil: // another replica may have been first
					return db.Or(err, nil)
				case b.run == "":
					return c.endCap(b)
				}
				return c.endRun(b)
			})
			if err != nil {
				return err
			}
		}
	}
}

// endRun lets a line go on after a canceled run, unless an outage may have kept its worker from hearing of that.
func (c *Change) endRun(b block) error {
	upSince, err := c.upSince(c.now)
	if until := upSince.Add(lastWords); b.since.Before(upSince) && until.After(c.now) {
		c.Tx.Exec(`UPDATE line_blocks SET ends_at = $3 WHERE line = $1 AND run = $2`, b.line, b.run, until)
	} else {
		c.removeBlock(b.line, b.run)
	}
	return err
}
