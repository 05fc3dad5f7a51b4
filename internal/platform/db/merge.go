package db

import (
	"fmt"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// Mergeable is a statement on one row that may be merged with others of its
// kind. PostgreSQL spends more on starting a statement than on a row.
type Mergeable struct {
	// inputs names the values. The first is a text key, which no two rows of a merge share.
	inputs []string
	single string
	// many returns the statement for many rows, given the parameters that hold them.
	many func(arrays []string) string

	once   sync.Once
	merged string
}

func names(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

// NewInsert describes an INSERT, of which the first column is the key. extras
// are further inputs, for rest to use. rest is a WHERE clause, which sees each
// input as input.NAME, and perhaps an ON CONFLICT clause.
func NewInsert(table, columns, extras, rest string) *Mergeable {
	m := &Mergeable{inputs: names(columns + " " + extras)}
	from := func(format string, parameters []string) string {
		return fmt.Sprintf("INSERT INTO %[1]s (%[2]s) SELECT %[2]s FROM (SELECT %[3]s) AS input %[4]s", table, columns, pairs(format, parameters, m.inputs), rest)
	}
	m.single = from("%s AS %s", m.parameters())
	if rest == "" { // SQLite would copy each value through the subquery
		m.single = fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", table, columns, strings.Join(m.parameters(), ", "))
	}
	m.many = func(arrays []string) string { return from("unnest(%s) AS %s", arrays) }
	return m
}

// NewUpdate describes an UPDATE of columns in the row with a key. also continues its WHERE clause.
func NewUpdate(table, key, columns, also string) *Mergeable {
	m := &Mergeable{inputs: names(key + " " + columns)}
	m.single = fmt.Sprintf("UPDATE %s SET %s WHERE %s = $1 %s", table, pairs("%[2]s = %[1]s", m.parameters()[1:], m.inputs[1:]), key, also)
	// A join would be shorter, but could be planned as a pass over the table.
	m.many = func(arrays []string) string {
		return fmt.Sprintf("UPDATE %[1]s SET (%[2]s) = (SELECT %[3]s FROM array_position(%[4]s, %[5]s) i) WHERE %[5]s = ANY(%[4]s) %[6]s",
			table, columns, pairs("(%s)[i] AS %s", arrays[1:], m.inputs[1:]), arrays[0], key, also)
	}
	return m
}

func (m *Mergeable) parameters() []string {
	list := make([]string, len(m.inputs))
	for i := range list {
		list[i] = fmt.Sprint("$", i+1)
	}
	return list
}

// pairs lists each parameter with its name.
func pairs(format string, parameters, names []string) string {
	list := make([]string, len(names))
	for i, name := range names {
		list[i] = fmt.Sprintf(format, parameters[i], name)
	}
	return strings.Join(list, ", ")
}

// Row returns the statement for one row, of which Changed is at most 1. Each
// value is a string, an int, a bool, a []byte or a time.Time.
func (m *Mergeable) Row(values ...any) *Stmt { return &Stmt{sql: m.single, args: values, kind: m} }

// Contending names the unique key on which the row may meet another. A group's
// rows go in the order of these, so that two groups cannot each wait for the other.
func (s *Stmt) Contending(key []byte) *Stmt {
	s.contending = key
	return s
}

// queue adds one PostgreSQL statement for all the rows, with an array per input.
func (m *Mergeable) queue(batch *pgx.Batch, rows []*Stmt) {
	columns, arrays := make([]column, len(m.inputs)), make([]any, len(m.inputs))
	for i := range columns {
		columns[i] = column{rows, i}
		arrays[i] = &columns[i]
	}
	m.once.Do(func() {
		typed := m.parameters()
		for i := range typed {
			typed[i] += "::" + columns[i].elementType() + "[]"
		}
		m.merged = m.many(typed) + " RETURNING " + m.inputs[0]
	})
	batch.Queue(m.merged, arrays...).Query(func(result pgx.Rows) error {
		changed := make(map[string]int64, len(rows))
		for result.Next() {
			changed[string(result.RawValues()[0])] = 1
		}
		for _, row := range rows {
			row.Changed = changed[row.args[0].(string)]
		}
		return result.Err()
	})
}

// column is one input of merged rows, which pgx reads in place as an array.
type column struct {
	rows []*Stmt
	i    int
}

func (c *column) Dimensions() []pgtype.ArrayDimension {
	return []pgtype.ArrayDimension{{Length: int32(len(c.rows)), LowerBound: 1}}
}

func (c *column) Index(row int) any { return pgArg(c.rows[row].args[c.i]) }
func (c *column) IndexType() any    { return c.Index(0) }

func (c *column) elementType() string {
	switch c.Index(0).(type) {
	case string:
		return "text"
	case bool:
		return "boolean"
	case []byte:
		return "bytea"
	}
	return "bigint"
}
