package intake

import (
	"cmp"
	"context"
	"errors"
	"slices"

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
	switch {
	case errors.Is(err, errUnstored):
		// A repeat must neither cancel a todo nor use up its subject, so the others are stored again without it.
		rest := slices.DeleteFunc(slices.Clone(group), func(d *incoming) bool { return d.err != nil })
		if len(rest) == 0 {
			return nil
		}
		return in.commitGroup(ctx, rest)
	case err != nil && len(group) > 1 && !fault.Is(err, fault.Unavailable): // the database refused it, so nothing was stored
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

// storeGroup stores an event before it locks its subject wherever it can. That saves
// a round trip, and lets a group do most of its work while another has the subject.
func (in *Intake) storeGroup(ctx context.Context, c *queue.Change, group []*incoming) error {
	for _, d := range group {
		d.verdict.expect(c, &d.event)
		if !d.verdict.needsLock() {
			c.Tx.Part()
			c.Tx.Add(in.statements(d, d.verdict, queue.Quiet{})...)
		}
	}
	c.Lock()
	if err := c.Read(); err != nil {
		return err
	}
	var unconfirmed []*incoming
	for _, d := range group {
		if d.verdict.needsLock() {
			v, quiet, err := schedule(ctx, c, &d.event, d.verdict, false)
			if err != nil {
				return err
			}
			c.Tx.Part()
			c.Tx.Add(in.statements(d, v, quiet)...)
			unconfirmed = append(unconfirmed, d)
		} else if d.insert.Changed == 0 {
			d.err = errUnstored
			continue
		}
		for _, draft := range d.fx.drafts {
			c.Add(draft)
		}
	}
	if len(unconfirmed) == 0 {
		return nil
	}
	err := c.Tx.Flush()
	for _, d := range unconfirmed {
		if d.insert.Changed == 0 && (err == nil || errors.Is(err, errUnstored)) {
			d.err, err = errUnstored, errUnstored
		}
	}
	return err
}
