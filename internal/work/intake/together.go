package intake

import (
	"cmp"
	"context"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// Deliveries about subjects are committed in groups, as any others are. A group
// is one transaction, which locks its subjects and reads their lines all at once.

const (
	// maxGroup bounds how long a group's first delivery waits for its last.
	maxGroup = 128
	// soloBytes is the size from which a payload would delay its group by more than a commit of its own takes.
	soloBytes = 1 << 20
)

// commitScheduled is commitNew for a delivery that has a subject.
func (in *Intake) commitScheduled(ctx context.Context, d *incoming) error {
	// All that can be is worked out here, since a group runs in SQLite's one writer.
	d.foreseen = d.verdict.debounced(&d.event).record(d.event)
	d.ready = d.inserts(&d.foreseen)
	var err error
	if d.event.PayloadSize >= soloBytes {
		err = in.commitGroup(ctx, []*incoming{d})
	} else {
		err = in.groups.Do(ctx, struct{}{}, d, in.commitGroup)
	}
	return cmp.Or(d.err, err)
}

// commitGroup sets err on a delivery that fails alone, and returns an error if all the others do.
func (in *Intake) commitGroup(ctx context.Context, group []*incoming) error {
	in.DB.Shared(len(group))
	err := in.Queue.Change(ctx, func(c *queue.Change) error { return in.storeGroup(ctx, c, group) })
	if err != nil && len(group) > 1 && !fault.Is(err, fault.Unavailable) { // the database refused it, so nothing was stored
		for i, d := range group {
			d.err = nil
			if err := in.commitGroup(ctx, group[i:i+1]); err != nil {
				d.err = err
			}
		}
		return nil
	}
	return err
}

// storeGroup stores the events before it locks their subjects, so that a group does most
// of its work while another has them. The few whose subject changes their verdict are amended.
func (in *Intake) storeGroup(ctx context.Context, c *queue.Change, group []*incoming) error {
	for _, d := range group {
		d.verdict.expect(c, &d.event)
		c.Tx.Part()
		c.Tx.Add(d.ready...)
	}
	c.Lock()
	if err := c.Read(); err != nil {
		return err
	}
	for _, d := range group {
		if d.insert.Changed == 0 { // a repeat must neither cancel a todo nor use up its subject
			d.err, d.fx = errUnstored, effects{}
			continue
		}
		v, quiet, err := schedule(ctx, c, &d.event, d.verdict, false)
		if err != nil {
			return err
		}
		in.decided(d, v, quiet)
		d.stored.Amend(c.Tx, d.foreseen)
		for _, draft := range d.fx.drafts {
			c.Add(draft)
		}
	}
	for _, d := range group { // all in one step, so that groups lock the outbox in one order
		c.Tx.Part()
		c.Tx.Add(d.fx.notices...)
	}
	return nil
}
