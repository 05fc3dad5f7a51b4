package queue

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sort"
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
	Total   bool         `json:"total,omitempty" doc:"Also count all that match."`
	page.Search
	page.Request
}

// List is a page of todos.
type List struct {
	Todos []wire.Todo `json:"todos"`
	Total *Tally      `json:"total,omitempty" doc:"If asked for. It stops at 10,000 or, with search, after 5,000 rows."`
	page.Reach
}

// List returns todos without their payloads, newest first.
func (q *Queue) List(ctx context.Context, who access.Caller, in ListInput) (List, error) {
	l, err := q.listing(ctx, who, in)
	if err != nil {
		return List{}, err
	}
	rows, reach, err := q.list(ctx, l)
	list := List{Todos: todos(rows), Reach: reach}
	if err == nil && in.Total {
		list.Total, err = q.total(ctx, l, list)
	}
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
	// sorted, if set, keeps all of a subject's todos from the first page on, for a caller who goes through every page.
	sorted *[]page.Entry
}

func (l listing) takes(r *row) bool {
	return r.reachedBy(l.who) && slices.Contains(l.State.States(), r.state) &&
		cmp.Or(l.endpointID, r.endpointID) == r.endpointID && cmp.Or(l.Queue, r.queue) == r.queue && cmp.Or(l.Subject, r.subject) == r.subject
}

func (q *Queue) listing(ctx context.Context, who access.Caller, in ListInput) (listing, error) {
	in.Queue = strings.ToLower(in.Queue)
	l := listing{ListInput: in, who: who}
	if !who.IsOwner() || in.Endpoint != "" {
		e, err := q.Endpoints.Get(ctx, who, in.Ref)
		if err == nil && !who.IsOwner() && in.Queue != "" {
			_, err = e.Queue("queue", in.Queue)
		}
		if err != nil {
			return l, err
		}
		l.endpointID = e.ID
	}
	return l, nil
}

func (q *Queue) list(ctx context.Context, l listing) ([]row, page.Reach, error) {
	// The filters are applied again, since a todo may have moved on since the scan.
	load := func(ids []string) ([]row, error) {
		rows, err := db.All(ctx, q.DB, (*row).fields, selectTodos+`WHERE t.id = ANY($1)`, ids)
		slices.SortFunc(rows, func(a, b row) int { return strings.Compare(b.id, a.id) })
		return slices.DeleteFunc(rows, func(r row) bool { return !l.takes(&r) }), err
	}
	return page.Find(l.Search, l.Request, func() ([]page.Range, error) { return q.ranges(ctx, l) }, load)
}

// maxTotal bounds a count, which reads one index entry for each todo.
const maxTotal = 10_000

// total counts all that match, of which shown is one page.
func (q *Queue) total(ctx context.Context, l listing, shown List) (*Tally, error) {
	if searchedAll := !shown.SearchedTo.IsZero(); l.Cursor == "" && (shown.NextCursor == "" || searchedAll) {
		return &Tally{len(shown.Todos), searchedAll}, nil
	}
	var total Tally
	if l.Search.Search != "" {
		ranges, err := q.ranges(ctx, l)
		if err == nil {
			total.Count, total.More, err = l.Count(ranges)
		}
		return &total, err
	}
	if l.Subject != "" {
		n, err := db.Value[int](ctx, q.DB, `SELECT COUNT(*) FROM (SELECT 1 FROM `+ofSubject+` LIMIT $7) AS first`, append(l.subjectArgs(), maxTotal+1)...)
		return new(UpTo(n, maxTotal)), err
	}
	parts, err := q.indexParts(ctx, l)
	for i := 0; err == nil && i < len(parts) && total.Count <= maxTotal; i++ {
		var n int
		n, err = db.Value[int](ctx, q.DB, `SELECT COUNT(*) FROM (SELECT 1 FROM todos WHERE `+parts[i].where+` ORDER BY created_at LIMIT $4) AS first`,
			append(parts[i].args[:], maxTotal+1-total.Count)...)
		total.Count += n
	}
	return new(UpTo(total.Count, maxTotal)), err
}

// indexPart is a condition whose todos an index has in the order of their age.
type indexPart struct {
	where string
	args  [3]any
}

// indexParts returns one for each state and queue, and on one endpoint for each
// priority too. A list merges their tops, so a million finished todos cost nothing.
func (q *Queue) indexParts(ctx context.Context, l listing) (parts []indexPart, err error) {
	scope, scopeID, ranks := `owner_id = $1 AND state = $2`, l.who.OwnerID(), []string{""}
	if l.endpointID != "" {
		scope, scopeID, ranks = `endpoint_id = $1 AND state = $2`, l.endpointID, nil
		for rank := range wire.Priorities {
			ranks = append(ranks, fmt.Sprint(" AND priority = ", rank))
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
			for _, rank := range ranks {
				parts = append(parts, indexPart{scope + rank + ` AND queue = $3`, [3]any{scopeID, s, name}})
			}
		}
	}
	return parts, nil
}

// searched is the text of a page.Entry.
const searched = `sent_by` + page.Break + `subject` + page.Break + `title`

func (q *Queue) ranges(ctx context.Context, l listing) (ranges []page.Range, err error) {
	if l.Subject != "" {
		return []page.Range{q.subjectRange(ctx, l)}, nil
	}
	parts, err := q.indexParts(ctx, l)
	for _, part := range parts {
		ranges = append(ranges, page.Range{Read: func(before page.Entry, n int) ([]page.Entry, error) {
			return db.All(ctx, q.DB, (*page.Entry).Fields, `SELECT id, `+l.Text(searched)+`, created_at FROM todos WHERE `+part.where+`
				AND created_at <= $4 AND (created_at < $4 OR id < $5) ORDER BY created_at DESC, id DESC LIMIT $6`,
				append(part.args[:], before.At, before.ID, n)...)
		}})
	}
	return ranges, err
}

// ofSubject is the todos of a list that names a subject, given subjectArgs. Only the line may pick an index.
const ofSubject = inLines + `WHERE owner_id || '' = $3 AND state = ANY($4) AND ($5 OR queue = ANY($6))`

func (l listing) subjectArgs() []any {
	states, queues := []string{}, []string{l.Queue}
	for _, s := range l.State.States() {
		states = append(states, string(s))
	}
	if l.Queue == "" && !l.who.IsOwner() {
		queues = endpoint.Of(l.who).Queues
	}
	from, to := linesOf(l.Subject, l.endpointID)
	return []any{from, to, l.who.OwnerID(), states, l.Queue == "" && l.who.IsOwner(), queues}
}

// subjectRange reads and sorts all of one subject's todos. An index in their order would slow every delivery.
func (q *Queue) subjectRange(ctx context.Context, l listing) page.Range {
	read := func(before page.Entry, n int) ([]page.Entry, error) {
		return db.All(ctx, q.DB, (*page.Entry).Fields, `SELECT id, `+l.Text(searched)+`, created_at FROM `+ofSubject+` AND id || '' < $7 ORDER BY id || '' DESC LIMIT $8`,
			append(l.subjectArgs(), before.ID, n)...)
	}
	if l.sorted == nil {
		return page.Range{Unordered: true, Read: read}
	}
	return page.Range{Read: func(before page.Entry, n int) (_ []page.Entry, err error) {
		if *l.sorted == nil {
			*l.sorted, err = read(before, math.MaxInt32)
		}
		all := *l.sorted
		older := all[sort.Search(len(all), func(i int) bool { return all[i].ID < before.ID }):]
		return older[:min(n, len(older))], err
	}}
}
