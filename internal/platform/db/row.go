package db

import (
	"iter"
	"slices"
)

// Row is one of a Snapshot's rows, with its table.
type Row struct {
	Table  *Table
	Values []any
}

// Named uses up the snapshot's Rows, and gives each with its table.
func (s Snapshot) Named() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		table, given := 0, 0
		for values, err := range s.Rows {
			if err != nil {
				yield(Row{}, err)
				return
			}
			for table < len(s.Tables)-1 && given >= s.Tables[table].Rows {
				table, given = table+1, 0
			}
			given++
			if !yield(Row{&s.Tables[table], values}, nil) {
				return
			}
		}
	}
}

// Field returns a row's value in a column. That is zero for NULL, and for a column that its format lacks.
func Field[T bool | int64 | string | []byte](r Row, column string) (value T) {
	if i := slices.Index(r.Table.Columns, column); i >= 0 {
		value, _ = r.Values[i].(T)
	}
	return value
}
