package queue

import (
	"cmp"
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
	Search   string       `json:"search,omitempty" minLength:"1" maxLength:"200" doc:"Only those with all these words, as a list searches."`
	AtMost   int          `json:"at_most,omitempty" minimum:"1" doc:"If more than this many match, change none and answer conflict. Give the total that a list showed."`
}

// List is the input for a page of those that match.
func (m Match) List(limit int) ListInput {
	return ListInput{Ref: endpoint.Ref{Endpoint: m.Endpoint}, Queue: m.Queue, State: m.State, Subject: m.Subject, Search: page.Search{Search: m.Search}, Request: page.Request{Limit: limit}}
}

// Count is how many todos a call changed.
type Count struct {
	Count     int      `json:"count"`
	Skipped   int      `json:"skipped,omitempty" doc:"Dead letters that stay, because the endpoint is revoked or lacks their queue. Retry those with to_endpoint or to_queue."`
	SkippedOn []string `json:"skipped_on,omitempty" doc:"The slugs of the endpoints that those are on."`
}

// MoveAllInput picks dead letters, and where to run them. No filter is ever a destination.
type MoveAllInput struct {
	Match
	ToEndpoint string `json:"to_endpoint,omitempty" doc:"Move them all to this endpoint."`
	ToQueue    string `json:"to_queue,omitempty" doc:"Move them all to this queue. Needed if the endpoint has several, and not theirs."`
}

// RetryAll retries every dead letter that matches, each where it is.
func (q *Queue) RetryAll(ctx context.Context, who access.Caller, in Match) (Count, error) {
	return q.MoveAll(ctx, who, MoveAllInput{Match: in})
}

// MoveAll is RetryAll on an endpoint or in a queue of the caller's choice.
func (q *Queue) MoveAll(ctx context.Context, who access.Caller, in MoveAllInput) (n Count, err error) {
	if in.State != state.Dead.Info().Filter {
		return n, fault.Invalid("state", "must be dead_letter; other todos are retried one by one")
	}
	var to endpoint.Endpoint
	if in.ToEndpoint != "" {
		if to, err = q.Endpoints.Live(ctx, who, endpoint.Ref{Endpoint: in.ToEndpoint}); err != nil {
			return n, err
		}
		if in.ToQueue != "" {
			if _, err = to.Queue("to_queue", in.ToQueue); err != nil {
				return n, err
			}
		}
	}
	return q.eachMatch(ctx, who, in.Match, func(c *Change, endpointID string, ids []string) (n Count, err error) {
		target, err := q.Endpoints.LockShared(ctx, c.Tx, cmp.Or(to.ID, endpointID))
		if fault.Is(err, fault.Conflict) {
			return Count{Skipped: len(ids)}, nil
		} else if err != nil {
			return n, err
		}
		rows, err := c.lock(ids, who.OwnerID(), waitForLocks)
		for _, r := range rows {
			// On another endpoint, one whose queue is missing may go to the only one there is.
			queue := in.ToQueue
			if queue == "" && (target.ID == r.endpointID || slices.Contains(target.Queues, r.queue)) {
				queue = r.queue
			}
			switch _, lacksQueue := target.Queue("to_queue", queue); {
			case err != nil || r.state != state.Dead || r.endpointID != endpointID:
			case lacksQueue != nil:
				n.Skipped++
			default:
				c.Tx.Part()
				err = c.retry(r, target, queue)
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
	byEndpoint, slugs := map[string][]string{}, map[string]string{}
	list, err := q.listing(ctx, who, in.List(batchSize))
	if err != nil {
		return total, err
	}
	list.sorted = new([]page.Entry)
	for more, found := true, 0; more; {
		rows, reach, err := q.list(ctx, list)
		if err != nil {
			return total, err
		}
		if found += len(rows); in.AtMost > 0 && found > in.AtMost {
			return total, fault.New(fault.Conflict, "more than %d match now, so nothing was changed; look at the list again", in.AtMost)
		}
		for _, r := range rows {
			byEndpoint[r.endpointID], slugs[r.endpointID] = append(byEndpoint[r.endpointID], r.id), r.slug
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
			total.Count, total.Skipped = total.Count+n.Count, total.Skipped+n.Skipped
			if n.Skipped > 0 && !slices.Contains(total.SkippedOn, slugs[endpointID]) {
				total.SkippedOn = append(total.SkippedOn, slugs[endpointID])
			}
		}
	}
	slices.Sort(total.SkippedOn)
	return total, nil
}
