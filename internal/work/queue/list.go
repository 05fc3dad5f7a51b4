package queue

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/page"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

// ListInput picks a page of todos.
type ListInput struct {
	endpoint.Ref
	Queue   string       `json:"queue,omitempty" doc:"Only this queue. The default is all."`
	State   state.Filter `json:"state,omitempty" doc:"failed includes dead letters."`
	Subject string       `json:"subject,omitempty" doc:"Only this subject, such as github:acme/api#482."`
	page.Search
	page.Request
}

// List is a page of todos.
type List struct {
	Todos []wire.Todo `json:"todos"`
	page.Reach
}

// List returns todos without their payloads, newest first.
func (q *Queue) List(ctx context.Context, who access.Caller, in ListInput) (List, error) {
	rows, reach, err := q.list(ctx, who, in)
	list := List{todos(rows), reach}
	if !who.IsOwner() && in.Limit == 0 {
		list = fitList(list)
	}
	return list, err
}

// listing is one call's filters. endpointID is empty for all of the owner's.
type listing struct {
	ListInput
	who        access.Caller
	endpointID string
}

func (l listing) takes(r *row) bool {
	return r.reachedBy(l.who) && slices.Contains(l.State.States(), r.state) &&
		cmp.Or(l.endpointID, r.endpointID) == r.endpointID && cmp.Or(l.Queue, r.queue) == r.queue && cmp.Or(l.Subject, r.subject) == r.subject
}

func (q *Queue) list(ctx context.Context, who access.Caller, in ListInput) ([]row, page.Reach, error) {
	in.Queue = strings.ToLower(in.Queue)
	l := listing{ListInput: in, who: who}
	if !who.IsOwner() || in.Endpoint != "" {
		e, err := q.Endpoints.Get(ctx, who, in.Ref)
		if err == nil && !who.IsOwner() && in.Queue != "" {
			_, err = e.Queue("queue", in.Queue)
		}
		if err != nil {
			return nil, page.Reach{}, err
		}
		l.endpointID = e.ID
	}
	// The filters are applied again, since a todo may have moved on since the scan.
	load := func(ids []string) ([]row, error) {
		rows, err := db.All(ctx, q.DB, (*row).fields, selectTodos+`WHERE t.id = ANY($1)`, ids)
		slices.SortFunc(rows, func(a, b row) int { return strings.Compare(b.id, a.id) })
		return slices.DeleteFunc(rows, func(r row) bool { return !l.takes(&r) }), err
	}
	ranges := q.queueRanges
	if in.Subject != "" {
		ranges = q.subjectRange
	}
	return page.Find(in.Search, in.Request, func() ([]page.Range, error) { return ranges(ctx, l) }, load)
}

// queueRanges returns one index range for each state and queue, and on one endpoint
// for each priority too. A list merges their tops, so a million finished todos cost nothing.
func (q *Queue) queueRanges(ctx context.Context, l listing) (ranges []page.Range, err error) {
	scope, scopeID, parts := `owner_id = $1 AND state = $2`, l.who.OwnerID(), []string{""}
	if l.endpointID != "" {
		scope, scopeID, parts = `endpoint_id = $1 AND state = $2`, l.endpointID, nil
		for rank := range wire.Priorities {
			parts = append(parts, fmt.Sprint(" AND priority = ", rank))
		}
	}
	for _, s := range l.State.States() {
		queues := []string{l.Queue}
		if l.Queue == "" {
			if queues, err = db.Distinct(ctx, q.DB, "queue", "todos", scope, scopeID, s); err != nil {
				return nil, err
			}
		}
		// The owner also sees the history of queues that are no longer granted.
		for _, name := range slices.DeleteFunc(queues, func(name string) bool { return !l.who.Drains(name) }) {
			for _, part := range parts {
				ranges = append(ranges, page.Range{Read: func(before page.Entry, n int) ([]page.Entry, error) {
					return db.All(ctx, q.DB, (*page.Entry).Fields, `SELECT id, title, created_at FROM todos WHERE `+scope+part+` AND queue = $3
						AND created_at <= $4 AND (created_at < $4 OR id < $5) ORDER BY created_at DESC, id DESC LIMIT $6`,
						scopeID, s, name, before.At, before.ID, n)
				}})
			}
		}
	}
	return ranges, nil
}

// subjectRange reads and sorts all of one subject's todos, which are few.
func (q *Queue) subjectRange(ctx context.Context, l listing) ([]page.Range, error) {
	var states, queues []string
	for _, s := range l.State.States() {
		states = append(states, string(s))
	}
	if l.Queue != "" {
		queues = []string{l.Queue}
	} else if !l.who.IsOwner() {
		queues = endpoint.Of(l.who).Queues
	}
	from, to := linesOf(l.Subject, l.endpointID)
	return []page.Range{{Read: func(before page.Entry, n int) ([]page.Entry, error) {
		// Only the line may pick an index.
		return db.All(ctx, q.DB, (*page.Entry).Fields, `SELECT id, title, created_at FROM `+inLines+`
			WHERE owner_id || '' = $3 AND state = ANY($4) AND ($5 OR queue = ANY($6)) AND id || '' < $7 ORDER BY id || '' DESC LIMIT $8`,
			from, to, l.who.OwnerID(), states, queues == nil, append([]string{}, queues...), before.ID, n)
	}}}, nil
}
