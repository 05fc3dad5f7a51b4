// Package seen keeps a form from saving over a change that it has not seen. The
// form carries a mark of each field as it was shown. The operation compares those
// under its own lock, so no other change can come between the check and the write.
package seen

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

// Marks has a short hash of each field's value, by the field's name in JSON.
type Marks map[string]string

// Mark takes what an operation shows of a thing. A field that it lacks has a mark too.
func Mark(view any, names []string) (Marks, error) {
	data, err := json.Marshal(view)
	if err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return nil, err
	}
	marks := Marks{}
	for _, name := range names {
		sum := sha256.Sum256(fields[name])
		marks[name] = hex.EncodeToString(sum[:6])
	}
	return marks, nil
}

type key struct{}

// Expect returns a context for one call, in which Check refuses a thing that has other marks.
func Expect(ctx context.Context, marks Marks) context.Context {
	return context.WithValue(ctx, key{}, marks)
}

// Check is for an operation that has locked a thing, and has not changed it yet.
func Check(ctx context.Context, view any) error {
	expected, _ := ctx.Value(key{}).(Marks)
	if len(expected) == 0 {
		return nil
	}
	names := slices.Sorted(maps.Keys(expected))
	now, err := Mark(view, names)
	if err != nil {
		return err
	}
	for _, name := range names {
		if now[name] != expected[name] {
			return fault.InField(fault.Conflict, name, "somebody has changed this since the form was opened, so nothing was saved; cancel, and open it again")
		}
	}
	return nil
}
