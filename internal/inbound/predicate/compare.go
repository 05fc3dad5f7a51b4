package predicate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"
)

// jq orders values of different types by their types, so that any text is above
// any number. A form's values are all text. So the comparisons here take the place
// of jq's, and read text as the number or the boolean that it spells.

// errMissing makes a comparison false: null is neither above nor below anything.
var errMissing = errors.New("null has no order")

// spellsNumber reports whether text is a decimal number, and how many bytes showed that.
func spellsNumber(text string) (is bool, read int) {
	s := scanner{text: text}
	s.sign()
	is = s.digits()
	if s.word(".") {
		is = s.digits() || is
	}
	is = is && s.exponent()
	return is && s.pos == len(text), s.pos
}

func isNumber(v any) bool {
	switch v.(type) {
	case int, float64, json.Number, *big.Int:
		return true
	}
	return false
}

// number returns the number that v is or spells, or else v. It pays for one use of it.
func (m *meter) number(v any) (any, bool) {
	s, isText := v.(string)
	if !isText {
		return v, isNumber(v)
	}
	trimmed := strings.TrimSpace(s)
	is, read := spellsNumber(trimmed)
	m.spend(10 + 3*(read+len(s)-len(trimmed)))
	if !is {
		return v, false
	}
	m.spend(numberWork(trimmed))
	if len(trimmed) < 19 && !strings.ContainsAny(trimmed, ".eE") {
		n, _ := strconv.Atoi(trimmed) // it is a whole number, and fits
		return n, true
	}
	return json.Number(trimmed), true
}

func spellsBoolean(s string, b bool) bool {
	word := strconv.FormatBool(b)
	return len(s) == len(word) && strings.EqualFold(s, word)
}

// onlyText reports whether s equals nothing but the same text.
func onlyText(s string) bool {
	is, _ := spellsNumber(strings.TrimSpace(s))
	return !is && !spellsBoolean(s, true) && !spellsBoolean(s, false)
}

// truth prepares a value for a condition.
func truth(v any, _ []any) any {
	if s, ok := v.(string); ok && spellsBoolean(s, false) {
		return false
	}
	return v
}

// equal leaves two texts as they are, since "007" and "7" may be different ids.
// Here and below, the caller pays for the pass over the operands.
func (m *meter) equal(a, b any) bool {
	if _, ok := b.(string); ok {
		a, b = b, a
	}
	switch x := a.(type) {
	case string:
		switch y := b.(type) {
		case string:
			return x == y
		case bool:
			return spellsBoolean(x, y)
		}
		if isNumber(b) {
			a, _ = m.number(a)
		}
	case []any:
		y, ok := b.([]any)
		return ok && slices.EqualFunc(x, y, m.equal)
	case map[string]any:
		y, ok := b.(map[string]any)
		return ok && len(x) == len(y) && hasMembers(x, y, m.equal)
	}
	return gojq.Compare(a, b) == 0
}

// hasMembers tries every member, or the work would depend on a map's random order.
func hasMembers(whole, part map[string]any, matches func(a, b any) bool) bool {
	all := true
	for name, wanted := range part {
		v, found := whole[name]
		all = found && matches(v, wanted) && all
	}
	return all
}

// order returns -1, 0 or 1.
func (m *meter) order(a, b any) (int, error) {
	if a == nil || b == nil {
		return 0, errMissing
	}
	x, xIsNumber := m.number(a)
	y, yIsNumber := m.number(b)
	if xIsNumber && yIsNumber {
		return gojq.Compare(x, y), nil
	}
	if gojq.TypeOf(a) != gojq.TypeOf(b) {
		return 0, m.noOrder(a, b)
	}
	left, isList := a.([]any)
	if !isList {
		return gojq.Compare(a, b), nil
	}
	right, _ := b.([]any)
	for i := range min(len(left), len(right)) {
		if left[i] == nil && right[i] == nil {
			continue
		}
		if sign, err := m.order(left[i], right[i]); sign != 0 || err != nil {
			return sign, err
		}
	}
	return cmp.Compare(len(left), len(right)), nil
}

func (m *meter) noOrder(a, b any) error {
	fix := "make the text a plain number for tonumber, or give a default, as in (tonumber? // 0)"
	var names [2]string
	for i, v := range [...]any{a, b} {
		names[i] = gojq.TypeOf(v)
		switch v.(type) {
		case string:
			m.spend(2 * m.weigh(v).bytes)
			names[i] = described(v)
		case bool:
			fix = "test a boolean with =="
		case []any, map[string]any:
			fix = "compare its length, or one of its values"
		}
	}
	return fmt.Errorf("cannot order %s and %s; %s", names[0], names[1], fix)
}

// described names a value as gojq's errors do.
func described(v any) string {
	if v == nil {
		return "null"
	}
	return gojq.TypeOf(v) + " (" + gojq.Preview(v) + ")"
}

func equality(same bool) native {
	return func(r *run, _, a, b any) any {
		costCompare(&r.meter, a, b)
		return r.equal(a, b) == same
	}
}

func ordering(answers [3]bool) native {
	return func(r *run, _, a, b any) any {
		costCompare(&r.meter, a, b)
		sign, err := r.order(a, b)
		if errors.Is(err, errMissing) {
			return false
		} else if err != nil {
			return err
		}
		return answers[sign+1]
	}
}

// checkSum refuses to join or repeat texts that all spell numbers, in an
// expression that compares numbers: "5" + "10" would pass for 510.
func (r *run) checkSum(operands ...any) error {
	if !r.set.counts[r.index] {
		return nil
	}
	texts, numbers, others := 0, 0, 0
	for _, v := range operands { // all of them, as an object's come in any order
		if _, is := r.number(v); is {
			numbers++
		} else if v != nil {
			others++
		}
		if _, is := v.(string); is {
			texts++
		}
	}
	if texts == 0 || numbers < 2 || others > 0 {
		return nil
	}
	return errors.New(`+, * and add do not calculate with text; put each number through tonumber, or join texts as in "\(.a)\(.b)"`)
}
