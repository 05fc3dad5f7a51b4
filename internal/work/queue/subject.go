package queue

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/money"
)

// subjectSummed is how many todos are read for a subject's cost, of those that are open and of those that ran.
const subjectSummed = 1000

// SubjectWork is an owner's todos about one subject, on any endpoint.
type SubjectWork struct {
	// Stories is those whose turn it is and the latest, oldest first, without their results.
	Stories []Story
	// Older is set if there are more.
	Older bool
	Runs  Tally
	Spent Spent
}

// OfSubject returns the stories of at most n todos.
func (q *Queue) OfSubject(ctx context.Context, ownerID, subject string, n int) (w SubjectWork, err error) {
	lines, err := q.ownersLines(ctx, ownerID, subject)
	if err != nil || len(lines) == 0 {
		return w, err
	}
	ids, cut, err := q.latestIn(ctx, lines, max(subjectSummed/len(lines), n))
	if err != nil {
		return w, err
	}
	w.Older, w.Runs.More, w.Spent.UnknownAtLeast = len(ids) > n, cut, cut
	type sum struct{ priced, unknown, cost int }
	s, err := db.One(ctx, q.DB, func(s *sum) []any { return []any{&s.priced, &s.unknown, &s.cost} },
		`SELECT COUNT(*) FILTER (WHERE cost >= 0), COUNT(*) FILTER (WHERE `+unpriced+`), CAST(COALESCE(SUM(cost) FILTER (WHERE cost >= 0), 0) AS BIGINT)
		FROM attempts WHERE todo_id = ANY($1)`, ids)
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

// ownersLines steps from each of a subject's lines to the next, so it reads one todo of another owner's line.
func (q *Queue) ownersLines(ctx context.Context, ownerID, subject string) (lines []string, err error) {
	if subject == "" { // its range would hold every line
		return nil, nil
	}
	type first struct{ line, ownerID string }
	const after = `SELECT * FROM (SELECT line, owner_id FROM todos WHERE line > $1 AND line < $2 AND `
	from, to := linesOf(subject, "")
	for {
		next, err := db.All(ctx, q.DB, func(f *first) []any { return []any{&f.line, &f.ownerID} },
			after+`place > 0 ORDER BY line LIMIT 1) AS unfinished UNION ALL `+
				after+`line <> '' AND finished_at IS NOT NULL ORDER BY line LIMIT 1) AS finished ORDER BY line LIMIT 1`, from, to)
		if err != nil || len(next) == 0 {
			return lines, err
		}
		if from = next[0].line; next[0].ownerID == ownerID {
			lines = append(lines, from)
		}
	}
}

// selectLatest reads a line's open todos from its front, and its finished ones from the latest.
var selectLatest = func() string {
	finished := func(mayRun string) string {
		return ` UNION ALL SELECT * FROM (SELECT id, 0 AS place, ` + mayRun + ` AS may_run FROM todos WHERE line = $1 AND line <> '' AND finished_at IS NOT NULL
			AND CASE WHEN claims = 0 AND cause = 'superseded' THEN 0 ELSE 1 END = ` + mayRun + ` ORDER BY finished_at DESC, id DESC LIMIT $2) AS finished` + mayRun
	}
	return `SELECT * FROM (SELECT id, place, 1 AS may_run FROM todos WHERE line = $1 AND place > 0 ORDER BY place LIMIT $2) AS unfinished` + finished("1") + finished("0")
}()

// latestIn returns the ids of those at the lines' fronts, and then of the others, newest first. Of each line it reads
// about limit that are open, as many that ran and as many that were superseded. cut is set if runs may have been missed.
func (q *Queue) latestIn(ctx context.Context, lines []string, limit int) (ids []string, cut bool, err error) {
	type todo struct {
		id            string
		place, mayRun int
	}
	var all []todo
	for _, line := range lines {
		found, err := db.All(ctx, q.DB, func(t *todo) []any { return []any{&t.id, &t.place, &t.mayRun} }, selectLatest, line, limit+1)
		if err != nil {
			return nil, false, err
		}
		read := 0
		for _, t := range found {
			read += t.mayRun
		}
		all, cut = append(all, found...), cut || read > limit
	}
	rank := map[int]int{front: -1}
	slices.SortFunc(all, func(a, b todo) int { return cmp.Or(rank[a.place]-rank[b.place], strings.Compare(b.id, a.id)) })
	for _, t := range all {
		ids = append(ids, t.id)
	}
	return ids, cut, nil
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
