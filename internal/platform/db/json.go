package db

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
)

// JSON stores *v in a text column, or scans such a column into it.
func JSON[T any](v *T) Column { return Column{v} }

// Column is the result of JSON.
type Column struct{ v any }

// Value implements driver.Valuer.
func (c Column) Value() (driver.Value, error) {
	data, err := json.Marshal(c.v)
	return string(data), err
}

// Scan implements sql.Scanner.
func (c Column) Scan(src any) error {
	data, ok := src.(string)
	if !ok {
		return fmt.Errorf("a JSON column holds %T", src)
	}
	return json.Unmarshal([]byte(data), c.v)
}
