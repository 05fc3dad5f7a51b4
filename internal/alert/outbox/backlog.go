package outbox

import (
	"context"
	"slices"
	"strconv"

	"github.com/switchboard/switchboard/internal/platform/db"
)

// batchRows keeps a write to notifications short enough that other owners' writes pass it by.
const batchRows = 200

// backlog changes one sink's unsent rows. If they are few, that is part of the
// transaction. If the sink is crowded, the changes are only noted, and run makes
// them in order after the commit, in batches. A crash between two batches leaves
// rows as they were, so at worst they are sent again.
type backlog struct {
	*Outbox
	tx      *db.Tx
	sink    *Sink
	crowded bool
	noted   []*change
	// sendID, if set, is a call whose lease on the sink each batch renews.
	sendID string
}

// change is an UPDATE of a sink's rows. $1 is the sink, and where's other parameters come before those of set.
type change struct {
	of            *backlog
	where, set    string
	args, setArgs []any
	skipLocked    bool
	result        *db.Stmt
}

func (n *Outbox) backlogOf(ctx context.Context, tx *db.Tx, s *Sink) (*backlog, error) {
	count := func(state string) string {
		return `(SELECT COUNT(*) FROM (SELECT 1 FROM notifications WHERE sink_id = $1 AND state = '` + state + `' LIMIT $2) AS few)`
	}
	rows, err := db.Value[int](ctx, tx, `SELECT `+count(statePending)+` + `+count(statePartial)+` + `+count(stateUndeliverable), s.ID, batchRows+1)
	return &backlog{Outbox: n, tx: tx, sink: s, crowded: rows > batchRows}, err
}

// rows begins a change of those that meet a condition.
func (b *backlog) rows(where string, args ...any) *change {
	return &change{of: b, where: where, args: slices.Insert(args, 0, any(b.sink.ID))}
}

// unlocked passes over rows that somebody has locked. Waiting for one that a
// delivery is folding into could deadlock with ingest.
func (c *change) unlocked() *change {
	c.skipLocked = true
	return c
}

// update ends the change. The result's Changed is set once it has been made.
func (c *change) update(set string, args ...any) *db.Stmt {
	c.set, c.setArgs = set, args
	c.result = c.statement(c.where, c.skipLocked)
	if c.of.crowded {
		c.of.noted = append(c.of.noted, c)
	} else {
		c.of.tx.Add(c.result)
	}
	return c.result
}

func (c *change) statement(where string, skipLocked bool, more ...any) *db.Stmt {
	if skipLocked {
		where = `id IN (SELECT id FROM notifications WHERE ` + where + ` FOR UPDATE SKIP LOCKED)`
	}
	return db.Statement(`UPDATE notifications SET `+c.set+` WHERE `+where, slices.Concat(c.args, c.setArgs, more)...)
}

// run makes the changes that were noted, and reports whether any row changed. The
// rows are found by a reader, so that the writer scans nothing.
func (b *backlog) run(ctx context.Context) (changed bool, err error) {
	for _, c := range b.noted {
		if err := c.run(ctx); err != nil {
			return changed, err
		}
		changed = changed || c.result.Changed > 0
	}
	return changed, nil
}

// IDsAtOnce bounds the memory of a change, to about 1.5 MB. Only tests change it.
var IDsAtOnce = 20_000

func (c *change) run(ctx context.Context) error {
	// The || keeps the order from choosing the index of all sinks' rows.
	page := `SELECT id FROM notifications WHERE (` + c.where + `) AND id || '' > $` + strconv.Itoa(len(c.args)+1) + ` ORDER BY id || '' LIMIT ` + strconv.Itoa(IDsAtOnce)
	for after := ""; ; {
		ids, err := db.Values[string](ctx, c.of.DB, page, append(slices.Clip(c.args), after)...)
		if err != nil {
			return err
		}
		for batch := range slices.Chunk(ids, batchRows) {
			if err := c.runBatch(ctx, batch); err != nil {
				return err
			}
		}
		if len(ids) < IDsAtOnce {
			return nil
		}
		after = ids[len(ids)-1]
	}
}

// runBatch waits for no row while it holds another, which could deadlock with ingest. Unless the
// change may pass over locked rows, each of those then gets a transaction of its own.
func (c *change) runBatch(ctx context.Context, ids []string) error {
	// IS TRUE keeps the condition, which is checked again, from choosing the index.
	where := `id = ANY($` + strconv.Itoa(len(c.args)+len(c.setArgs)+1) + `) AND (` + c.where + `) IS TRUE`
	var free []string
	var stmt *db.Stmt
	err := c.of.DB.Bulk(ctx, c.of.sink.ownerID, func(tx *db.Tx) (err error) {
		c.of.renewLease(tx)
		free, err = db.Values[string](ctx, tx, `SELECT id FROM notifications WHERE id = ANY($1) FOR UPDATE SKIP LOCKED`, ids)
		stmt = c.statement(where, false, free)
		tx.Add(stmt)
		return err
	})
	if err != nil {
		return err
	}
	c.result.Changed += stmt.Changed
	for _, id := range ids {
		if c.skipLocked || slices.Contains(free, id) {
			continue
		}
		stmt = c.statement(where, false, []string{id})
		err := c.of.DB.Tx(ctx, func(tx *db.Tx) error {
			tx.Add(stmt)
			return nil
		})
		if err != nil {
			return err
		}
		c.result.Changed += stmt.Changed
	}
	return nil
}

func (b *backlog) renewLease(tx *db.Tx) {
	if b.sendID != "" {
		tx.Exec(`UPDATE sinks SET busy_until = $3 WHERE id = $1 AND send_id = $2`, b.sink.ID, b.sendID, b.Clock.Now().Add(sendLease))
	}
}
