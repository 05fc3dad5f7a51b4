// Package page splits a list, newest first, by the ids of its rows.
package page

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
)

// Request is the part of a list's input that picks the page.
type Request struct {
	Limit  int    `json:"limit,omitempty" minimum:"1" maximum:"500" doc:"How many to return. The default is 50."`
	Cursor string `json:"cursor,omitempty" doc:"The next_cursor of the page before."`
}

// Next is the part of a list's result that leads to the next page.
type Next struct {
	NextCursor string `json:"next_cursor,omitempty" doc:"Present if there are more."`
}

// Fetch is how many rows to ask for: one more than the page holds, to learn
// whether another follows.
func (r Request) Fetch() int { return cmp.Or(r.Limit, 50) + 1 }

// Before returns the id that every row of the page sorts before, and its time.
func (r Request) Before() (string, time.Time, error) {
	if r.Cursor == "" {
		return "~", time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC), nil
	}
	at, ok := id.Time(r.Cursor)
	// A line break does not change the time, but it does change the order.
	if !ok || strings.ContainsAny(r.Cursor, "\r\n") {
		return "", at, fault.Invalid("cursor", "pass the next_cursor of an earlier page, or leave it out")
	}
	return r.Cursor, at, nil
}

// Merge returns the page among rows that one or more queries fetched. A row that
// changed between two of them, and was found by both, is kept once.
func Merge[T any](r Request, rows []T, idOf func(T) string) ([]T, Next) {
	slices.SortFunc(rows, func(a, b T) int { return cmp.Compare(idOf(b), idOf(a)) })
	rows = slices.CompactFunc(rows, func(a, b T) bool { return idOf(a) == idOf(b) })
	size := r.Fetch() - 1
	if len(rows) <= size {
		return rows, Next{}
	}
	return rows[:size], Next{idOf(rows[size-1])}
}
