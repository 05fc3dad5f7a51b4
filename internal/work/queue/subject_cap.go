package queue

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
)

// An endpoint's cap for one subject stops a loop, such as a bot that answers its own comment.

const (
	// longestCapped is how long a subject may stay at its cap before it waits for its owner.
	longestCapped = 3 * time.Hour
	// capMemory is how long a subject must keep below its cap to count as having left it.
	capMemory = 15 * time.Minute
)

// subjectCap says that a subject has been at its cap from since, and has room again at until.
type subjectCap struct {
	perHour      int
	since, until time.Time
}

// stopped reports whether only the owner can let the subject go on.
func (s subjectCap) stopped() bool { return s.until.Sub(s.since) >= longestCapped }

func (s subjectCap) reached(now time.Time) bool { return s.stopped() || now.Before(s.until) }

// ends returns the zero time if the subject is stopped.
func (s subjectCap) ends() time.Time {
	if s.stopped() {
		return time.Time{}
	}
	return s.until
}

// countsAgainstCap reports whether the todo's next claim is the first of one that a webhook made.
func (r *row) countsAgainstCap() bool {
	return r.claims == 0 && r.trust != event.ByOwner && r.line != ""
}

// Capped is a subject that is at its endpoint's cap.
type Capped struct {
	Place   Place
	Subject string
	PerHour int
	// Until is when it has room again, or the zero time if it waits for its owner.
	Until time.Time
}

// lineCount is the claims in the last hour that count against a line's cap.
type lineCount struct {
	line   string
	claims int
}

const countedClaims = `FROM attempts WHERE line <> '' AND claimed_at > $1 AND line = `

// askCounts has counts filled in by the next read.
func (c *Change) askCounts(counts *[]lineCount, lines []string) {
	db.Later(c.Tx, counts, func(n *lineCount) []any { return []any{&n.line, &n.claims} },
		`SELECT line, COUNT(*) `+countedClaims+`ANY($2) GROUP BY line`, c.now.Add(-capWindow), lines)
}

// reachCap follows the claim of r that took the last room under its subject's cap.
func (c *Change) reachCap(r *row) error {
	oldest, err := db.Value[time.Time](c.ctx, c.Tx, `SELECT claimed_at `+countedClaims+`$2 ORDER BY claimed_at DESC LIMIT 1 OFFSET $3`,
		c.now.Add(-capWindow), r.line, r.subjectCap-1)
	if err != nil {
		return err
	}
	l := c.lines[r.line]
	before := l.cap
	l.cap.perHour, l.cap.until = r.subjectCap, oldest.Add(capWindow)
	if c.now.Sub(before.until) > capMemory {
		l.cap.since = c.now
	}
	c.saveBlock(r, "", l.cap, l.cap.until.Add(capMemory))
	if !l.cap.since.Equal(before.since) || l.cap.stopped() {
		c.q.Capped(c.Tx, Capped{r.where(), r.subject, r.subjectCap, l.cap.ends()})
		c.Tx.AfterCommit(c.q.metrics.subjectsCapped.Inc)
	}
	// The line's front lacks the parallel todos, which must wait too.
	_, err = c.readWhere(r.line, `t.state = 'pending'`)
	return err
}

// readWhere reads the todos at and beside a line's front that meet a condition, so that they are arranged with it.
func (c *Change) readWhere(line, condition string) ([]*row, error) {
	var found []row
	for _, place := range []int{front, beside} { // one at a time, or PostgreSQL passes over all those behind
		db.Later(c.Tx, &found, (*row).fields, selectTodos+`WHERE t.line = $1 AND t.place > 0 AND t.place = $2 AND `+condition, line, place)
	}
	err := c.Tx.Flush()
	return c.keep(found), err
}

// liftCap lets the todos go on that wait for a subject's cap. The next claim may reach it anew.
func (c *Change) liftCap(line string) error {
	c.removeBlock(line, "")
	_, err := c.readWhere(line, `t.cause = 'subject_cap'`)
	return err
}

// endCap forgets a cap whose time is over. A stopped subject stays so for as long as any todo waits on it.
func (c *Change) endCap(b block) error {
	waiting, err := c.readWhere(b.line, `t.cause = 'subject_cap'`)
	if len(waiting) > 0 && b.stopped() {
		c.saveBlock(waiting[0], "", b.subjectCap, c.now.Add(capMemory))
	} else {
		c.removeBlock(b.line, "")
	}
	return err
}

// SubjectCapChanged has the reaper lift the caps that were reached under a stricter setting.
// Lowering the cap must not start a run.
func SubjectCapChanged(_ context.Context, tx *db.Tx, e *endpoint.Endpoint, now time.Time) error {
	const stricter = `WHERE owner_id = $1 AND endpoint_id = $2 AND run = '' AND ($3 = 0 OR cap < $3)`
	tx.LockSelected(`SELECT owner_id || subject FROM line_blocks `+stricter, e.OwnerID, e.ID, e.MaxSubjectClaimsPerHour)
	tx.Exec(`UPDATE line_blocks SET since = $4, until = $4, ends_at = $4 `+stricter, e.OwnerID, e.ID, e.MaxSubjectClaimsPerHour, now)
	return nil
}

// CappedSubjects returns those of an owner's that are at their cap now, up to a limit. Of Place, only the ids are set.
func (q *Queue) CappedSubjects(ctx context.Context, ownerID string, limit int) (capped []Capped, err error) {
	blocks, err := db.All(ctx, q.DB, (*block).fields, selectBlocks+`WHERE owner_id = $1 AND run = '' AND (until > $2 OR until - since >= $3) LIMIT $4`,
		ownerID, q.Clock.Now(), int(longestCapped.Microseconds()), limit)
	for _, b := range blocks {
		capped = append(capped, Capped{Place{OwnerID: ownerID, EndpointID: b.endpointID}, b.subject, b.perHour, b.ends()})
	}
	return capped, err
}
