package db

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// ErrNoRows is what One and Value return when the query finds nothing.
var ErrNoRows = errors.New("no rows")

// All returns a T for each row. fields gives the places in a T for the columns.
func All[T any](ctx context.Context, q Querier, fields func(*T) []any, sql string, args ...any) ([]T, error) {
	rows := []T{}
	err := q.query(ctx, sql, args, func() []any {
		var row T
		rows = append(rows, row)
		return fields(&rows[len(rows)-1])
	})
	return rows, err
}

// Later is All for a transaction that has several things to read. The rows are
// added to *rows by the next Flush or query, in the same round trip.
func Later[T any](tx *Tx, rows *[]T, fields func(*T) []any, sql string, args ...any) {
	tx.later(sql, args, func() []any {
		var row T
		*rows = append(*rows, row)
		return fields(&(*rows)[len(*rows)-1])
	})
}

// One is All for a query that finds at most one row.
func One[T any](ctx context.Context, q Querier, fields func(*T) []any, sql string, args ...any) (T, error) {
	var row T
	found := false
	err := q.query(ctx, sql, args, func() []any {
		found = true
		return fields(&row)
	})
	if err == nil && !found {
		err = ErrNoRows
	}
	return row, err
}

// Value is One for a single column.
func Value[T any](ctx context.Context, q Querier, sql string, args ...any) (T, error) {
	return One(ctx, q, whole[T], sql, args...)
}

// Values is All for a single column.
func Values[T any](ctx context.Context, q Querier, sql string, args ...any) ([]T, error) {
	return All(ctx, q, whole[T], sql, args...)
}

// Distinct returns the values of a text column among the rows that meet a
// condition. It hops along an index that has the condition's columns and then
// this one, where SELECT DISTINCT would read every row.
func Distinct(ctx context.Context, q Querier, column, table, where string, args ...any) ([]string, error) {
	sql := fmt.Sprintf("SELECT %s FROM %s WHERE %s AND %[1]s > $%[4]d ORDER BY %[1]s LIMIT 1", column, table, where, len(args)+1)
	var values []string
	for last := ""; ; values = append(values, last) {
		var err error
		if last, err = Value[string](ctx, q, sql, append(slices.Clip(args), last)...); err != nil {
			return values, Or(err, nil)
		}
	}
}

func whole[T any](v *T) []any { return []any{v} }

// Or returns instead if err is ErrNoRows, and err otherwise.
func Or(err, instead error) error {
	if errors.Is(err, ErrNoRows) {
		return instead
	}
	return err
}
