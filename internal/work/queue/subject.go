package queue

import (
	"context"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/money"
)

// subjectSummed is how many of a subject's latest todos its cost is the sum of.
const subjectSummed = 1000

// SubjectWork is an owner's todos about one subject, on any endpoint.
type SubjectWork struct {
	// Stories is the latest, oldest first, without their results.
	Stories []Story
	// Older is set if there are more.
	Older bool
	Runs  Tally
	Spent Spent
}

// OfSubject returns the stories of at most n todos.
func (q *Queue) OfSubject(ctx context.Context, ownerID, subject string, n int) (w SubjectWork, err error) {
	from, to := linesOf(subject, "")
	// Only the line may pick an index.
	ids, err := db.Values[string](ctx, q.DB, `SELECT id FROM `+inLines+`WHERE owner_id || '' = $3 ORDER BY id || '' DESC LIMIT $4`, from, to, ownerID, subjectSummed+1)
	if err != nil || len(ids) == 0 {
		return w, err
	}
	w.Older, w.Runs.More, w.Spent.UnknownAtLeast = len(ids) > n, len(ids) > subjectSummed, len(ids) > subjectSummed
	type sum struct{ priced, unknown, cost int }
	s, err := db.One(ctx, q.DB, func(s *sum) []any { return []any{&s.priced, &s.unknown, &s.cost} },
		`SELECT COUNT(*) FILTER (WHERE cost >= 0), COUNT(*) FILTER (WHERE `+unpriced+`), CAST(COALESCE(SUM(cost) FILTER (WHERE cost >= 0), 0) AS BIGINT)
		FROM attempts WHERE todo_id = ANY($1)`, ids[:min(len(ids), subjectSummed)])
	if err != nil {
		return w, err
	}
	w.Runs.Count, w.Spent.UnknownRuns = s.priced+s.unknown, s.unknown
	if s.priced > 0 {
		w.Spent.CostUSD = new(money.USD(s.cost))
	}
	w.Stories, err = q.stories(ctx, ids[:min(len(ids), n)])
	return w, err
}

// storyAttempts is how many of each todo's latest attempts are told among its subject's.
const storyAttempts = 10

func (q *Queue) stories(ctx context.Context, ids []string) (stories []Story, err error) {
	rows, err := db.All(ctx, q.DB, (*row).fields, selectTodos+`WHERE t.id = ANY($1)`, ids)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b row) int { return strings.Compare(a.id, b.id) })
	type ofTodo struct {
		attemptRow
		todoID string
	}
	found, err := db.All(ctx, q.DB, func(a *ofTodo) []any { return append(a.fields(), &a.todoID, &a.HasLog) },
		`SELECT `+attemptColumns+`, todo_id, COALESCE((SELECT size FROM logs WHERE todo_id = attempts.todo_id AND seq = attempts.seq), 0) > 0
		FROM attempts WHERE todo_id = ANY($1) AND seq + $2 > (SELECT claims FROM todos WHERE id = attempts.todo_id) ORDER BY todo_id, seq`, ids, storyAttempts)
	reported := map[string][]Reported{}
	for _, a := range found {
		reported[a.todoID] = append(reported[a.todoID], a.shown())
	}
	for _, r := range rows {
		stories = append(stories, r.story(reported[r.id]))
	}
	return stories, err
}
