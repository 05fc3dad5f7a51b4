package predicate

import (
	"errors"
	"fmt"
	"strings"

	"github.com/itchyny/gojq"
)

// CompileValues is Compile for expressions that Values is to run. In these, a text with
// a null in one of its \(…) is no output, since it would be the same for unlike deliveries.
func CompileValues(exprs []string) (*Set, error) { return compile(exprs, nil, true) }

// present passes on all but null.
var present = parse("if . == null then empty else . end")

// Value is what one expression gave: its first output that is neither false nor null.
// Text is empty if there was none, or if it faulted.
type Value struct {
	Text  string
	Fault string
}

// Values runs every expression, whether or not others fault. They share one
// budget. heavy is as for First, and if it calls Abandon the rest do not run.
func (s *Set) Values(in Input, heavy func(large bool)) []Value {
	r := startRun(s, in, nil, heavy)
	defer r.finish()
	values := make([]Value, len(s.needs))
	for r.resumeAt < len(values) {
		output, err := r.search()
		// A budget that is spent can end a run before it is back at the expression that is due.
		index := min(max(r.index, r.resumeAt), len(values)-1)
		switch {
		case errors.Is(err, abandoned):
			return values
		case err != nil:
			values[index].Fault = faultMessage(err)
		case output == nil:
			return values
		default:
			values[index] = valueOf(output)
		}
		r.resumeAt = index + 1
	}
	return values
}

func valueOf(output any) Value {
	switch kind := gojq.TypeOf(output); kind {
	case "string":
		return Value{Text: strings.Clone(output.(string))}
	case "number":
		digits, _ := gojq.Marshal(output) // a number always encodes
		return Value{Text: string(digits)}
	default:
		return Value{Fault: fmt.Sprintf("it gave %s, and must give text or a number", map[string]string{"boolean": "true", "array": "an array", "object": "an object"}[kind])}
	}
}

// IsConstant reports whether the expression at index reads nothing of the delivery.
func (s *Set) IsConstant(index int) bool {
	n := s.needs[index]
	return n.element() == nil && len(n.fields) == 0
}
