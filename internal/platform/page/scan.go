package page

import (
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/platform/id"
)

const (
	// maxSearched is how many rows one call compares. No index serves a search,
	// since it would slow every delivery.
	maxSearched = 5000
	maxChunk    = 256
	// shortestIDStart keeps a number such as 482 from finding random deliveries by their ids.
	shortestIDStart = 8
)

// Search is the part of a list's input that narrows it by text.
type Search struct {
	Search string `json:"search,omitempty" maxLength:"200" doc:"Words that must all be in the title, subject or author, in any order and case. An id, a delivery id or the start of one counts too. A call looks through 5,000 rows, so a page may be empty and still have a next_cursor."`
}

// Reach is Next for a list that can be searched.
type Reach struct {
	Next
	SearchedTo time.Time `json:"searched_to,omitzero" doc:"Present if the search stopped at this time before the page was full. next_cursor goes on from there."`
}

// Entry is what Find needs of a row.
type Entry struct {
	ID string
	// Text is the sender's id for the delivery, on a line of its own, and then the row's words.
	Text string
	At   time.Time
}

// Fields is for a query that selects the id, the text and the time.
func (e *Entry) Fields() []any { return []any{&e.ID, &e.Text, &e.At} }

// Break stands between the parts of an Entry's text, in SQL.
const Break = " || '\n' || "

// Text is the SQL for an Entry's text, which a list with no search need not read.
func (s Search) Text(sql string) string {
	if s.Search == "" {
		return "''"
	}
	return sql
}

// has reports whether each of the folded words is found.
func (e Entry) has(words []string) bool {
	deliveryID, text, _ := strings.Cut(fold(e.Text), "\n")
	return !slices.ContainsFunc(words, func(word string) bool {
		// Every id starts with its prefix, and holds most letters somewhere.
		_, code, _ := strings.Cut(word, "_")
		isID := code != "" && strings.HasPrefix(e.ID, word) || word == deliveryID || len(word) >= shortestIDStart && strings.HasPrefix(deliveryID, word)
		return !isID && !strings.Contains(text, word)
	})
}

// Range is a part of an index.
type Range struct {
	// Read returns its next n rows that are older than an entry, newest first.
	Read func(before Entry, n int) ([]Entry, error)
	// Newest, if known, puts off reading it until the merge gets to that time.
	// Ranges that have one must come in its order, newest first.
	Newest time.Time
	// Unordered is set if Read must sort all its rows to return any. It is then read only once.
	Unordered bool
}

// Find returns a page of a list that can be searched. load reads rows by their ids,
// and leaves out those that the list does not take. A whole id is looked up
// directly, and so is found however old it is.
func Find[Row any](s Search, r Request, ranges func() ([]Range, error), load func(ids []string) ([]Row, error)) ([]Row, Reach, error) {
	key := strings.ToLower(s.Search)
	if _, whole := id.Time(key); whole && r.Cursor == "" {
		if found, err := load([]string{key}); err != nil || len(found) > 0 {
			return found, Reach{}, err
		}
	}
	parts, err := ranges()
	if err != nil {
		return nil, Reach{}, err
	}
	ids, reach, err := s.scan(r, parts)
	if err != nil {
		return nil, Reach{}, err
	}
	found, err := load(ids)
	return found, reach, err
}

// Count returns how many rows a search finds in as many as one call compares, and whether any are left.
func (s Search) Count(ranges []Range) (n int, more bool, err error) {
	ids, reach, err := s.scan(Request{Limit: maxSearched}, ranges)
	return len(ids), reach.NextCursor != "", err
}

// fold is done here because the databases disagree on letters beyond ASCII.
func fold(s string) string { return strings.ToLower(strings.ToUpper(s)) }

// scan merges ranges, newest first, and returns the ids on the page. It reads
// little more of each range than it needs.
func (s Search) scan(r Request, ranges []Range) (ids []string, reach Reach, err error) {
	var last Entry
	if last.ID, last.At, err = r.Before(); err != nil {
		return nil, reach, err
	}
	readers := make([]*reader, len(ranges))
	for i, part := range ranges {
		readers[i] = &reader{Range: part, last: last, chunk: min(r.Fetch(), r.Fetch()/len(ranges)+8, maxChunk)}
		if part.Unordered {
			readers[i].chunk = s.needs(r) + 1 // with one to spare, which shows that there are more
		}
	}
	words := strings.Fields(fold(s.Search))
	for compared := 0; ; compared++ {
		e, err := newest(readers)
		switch {
		case err != nil || e.ID == "":
			return ids, reach, err
		case compared == maxSearched:
			return ids, Reach{Next{last.ID}, last.At}, nil
		}
		again := e.ID == last.ID // a row that changed between two reads may be in two ranges
		if last = e; again || !e.has(words) {
			continue
		}
		if len(ids) == r.Fetch()-1 {
			return ids, Reach{Next: Next{ids[len(ids)-1]}}, nil
		}
		ids = append(ids, e.ID)
	}
}

// needs is the most rows that a scan takes.
func (s Search) needs(r Request) int {
	if s.Search == "" {
		return r.Fetch()
	}
	return maxSearched
}

// reader holds the rows of a Range that have been read and not yet taken.
type reader struct {
	Range
	rows  []Entry
	last  Entry
	chunk int
	ended bool
}

// newest takes the newest row of all, or returns the zero Entry.
func newest(readers []*reader) (e Entry, err error) {
	var from *reader
	for _, r := range readers {
		if !r.Newest.IsZero() && r.Newest.Before(e.At) {
			break
		}
		if len(r.rows) == 0 && !r.ended {
			if r.rows, err = r.Read(r.last, r.chunk); err != nil {
				return Entry{}, err
			}
			r.ended, r.chunk = len(r.rows) < r.chunk, min(2*r.chunk, maxChunk)
		}
		if len(r.rows) > 0 && r.rows[0].ID > e.ID {
			from, e = r, r.rows[0]
		}
	}
	if from != nil {
		from.rows, from.last = from.rows[1:], e
	}
	return e, nil
}
