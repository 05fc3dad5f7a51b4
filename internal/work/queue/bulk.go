package queue

import (
	"context"
	"slices"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/page"
	"github.com/switchboard/switchboard/internal/wire/state"
)

// Match picks the todos that a list with the same filters would show. An empty filter
// is refused, so that an unset variable cannot turn a call on a few into one on all.
type Match struct {
	State    state.Filter `json:"state" doc:"failed includes dead letters."`
	Endpoint string       `json:"endpoint,omitempty" minLength:"1" doc:"Only the endpoint with this slug or name."`
	Queue    string       `json:"queue,omitempty" minLength:"1" doc:"Only this queue."`
	Subject  string       `json:"subject,omitempty" minLength:"1" doc:"Only this subject."`
	Search   string       `json:"search,omitempty" minLength:"1" maxLength:"200" doc:"Text in the title, in any letter case, or an id or its start."`
}

// Count is how many todos a call changed.
type Count struct {
	Count   int `json:"count"`
	Skipped int `json:"skipped,omitempty" doc:"Dead letters that stay, because their endpoint is revoked or no longer has their queue. Retry those one by one, on another."`
}

// RetryAll retries every dead letter that matches, each where it is.
func (q *Queue) RetryAll(ctx context.Context, who access.Caller, in Match) (n Count, err error) {
	if in.State != state.Dead.Info().Filter {
		return n, fault.Invalid("state", "must be dead_letter; other todos are retried one by one")
	}
	return q.eachMatch(ctx, who, in, func(c *Change, endpointID string, ids []string) (n Count, err error) {
		target, err := q.Endpoints.LockShared(ctx, c.Tx, endpointID)
		if fault.Is(err, fault.Conflict) {
			return Count{Skipped: len(ids)}, nil
		} else if err != nil {
			return n, err
		}
		rows, err := c.lock(ids, who.OwnerID(), waitForLocks)
		for _, r := range rows {
			switch {
			case err != nil || r.state != state.Dead || r.endpointID != target.ID:
			case !slices.Contains(target.Queues, r.queue):
				n.Skipped++
			default:
				c.Tx.Part()
				err = c.retry(r, target, "")
				n.Count++
			}
		}
		return n, err
	})
}

// CancelAll cancels the open todos that match, and dismisses the dead letters.
func (q *Queue) CancelAll(ctx context.Context, who access.Caller, in Match) (Count, error) {
	states := in.State.States()
	if !in.State.TakesOpen() && !slices.Contains(states, state.Dead) {
		return Count{}, fault.Invalid("state", "a todo that is %s has nothing to cancel; try pending, waiting or dead_letter", in.State)
	}
	return q.eachMatch(ctx, who, in, func(c *Change, _ string, ids []string) (n Count, err error) {
		rows, err := c.lock(ids, who.OwnerID(), waitForLocks)
		for _, r := range rows {
			// Canceling a waiting todo can make the next one pending, and that one matched as well.
			matches := slices.Contains(states, r.state) || r.state == state.Pending && slices.Contains(states, state.Waiting)
			c.Tx.Part()
			if matches && c.cancelForOwner(r) {
				n.Count++
			}
		}
		return n, err
	})
}

// eachMatch calls act for the todos that match, oldest first, in batches that
// are each on one endpoint. It finds them all first, so it ends even while more come.
func (q *Queue) eachMatch(ctx context.Context, who access.Caller, in Match, act func(c *Change, endpointID string, ids []string) (Count, error)) (total Count, err error) {
	byEndpoint := map[string][]string{}
	list := ListInput{Ref: endpoint.Ref{Endpoint: in.Endpoint}, Queue: in.Queue, State: in.State, Subject: in.Subject, Search: page.Search{Search: in.Search}, Request: page.Request{Limit: batchSize}}
	for more := true; more; {
		rows, reach, err := q.list(ctx, who, list)
		if err != nil {
			return total, err
		}
		for _, r := range rows {
			byEndpoint[r.endpointID] = append(byEndpoint[r.endpointID], r.id)
		}
		list.Cursor, more = reach.NextCursor, reach.NextCursor != ""
	}
	for endpointID, ids := range byEndpoint {
		slices.Reverse(ids)
		for batch := range slices.Chunk(ids, batchSize) {
			var n Count
			err := q.Change(ctx, func(c *Change) (err error) {
				n, err = act(c, endpointID, batch)
				return err
			})
			if err != nil {
				return total, err
			}
			total = Count{total.Count + n.Count, total.Skipped + n.Skipped}
		}
	}
	return total, nil
}
