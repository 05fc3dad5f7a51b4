package predicate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// replaced are jq's functions that are written again here. Most compare elements,
// and have to agree with equal and order.
var replaced = map[string]native{
	"contains/1":     paid(costContains, func(r *run, v, a, _ any) any { return r.containing("contains", v, a, v, a) }),
	"inside/1":       paid(costInside, func(r *run, v, a, _ any) any { return r.containing("inside", v, a, a, v) }),
	"_array_index/1": paid(costIndices, (*run).arrayIndex),
	"min/0":          ranked("min", costExtreme, func(_ *run, all []entry) any { return extreme(all, -1) }),
	"max/0":          ranked("max", costExtreme, func(_ *run, all []entry) any { return extreme(all, 1) }),
	"sort/0":         ranked("sort", costSort, func(_ *run, all []entry) any { return sorted(all) }),
	"unique/0":       ranked("unique", costSort, (*run).unique),
	"ltrimstr/1":     trimming(strings.TrimPrefix),
	"rtrimstr/1":     trimming(strings.TrimSuffix),
	"trimstr/1":      trimming(func(s, part string) string { return strings.TrimSuffix(strings.TrimPrefix(s, part), part) }),
}

// paid returns a native that pays c, and then runs fn.
func paid(c cost, fn native) native {
	return func(r *run, v, a, b any) any {
		r.operands = [3]any{v, a, b}
		c(&r.meter, v, a, b)
		return fn(r, v, a, b)
	}
}

func (r *run) containing(name string, input, argument, whole, part any) any {
	_, isBoolean := whole.(bool)
	if gojq.TypeOf(whole) != gojq.TypeOf(part) || isBoolean && whole != part {
		return fmt.Errorf("%s(%s) cannot be applied to: %s", name, gojq.Preview(argument), described(input))
	}
	return r.contains(whole, part)
}

func (m *meter) contains(whole, part any) bool {
	switch whole := whole.(type) {
	case string:
		if part, ok := part.(string); ok {
			return strings.Contains(whole, part)
		}
	case []any:
		wanted, ok := part.([]any)
		return ok && !slices.ContainsFunc(wanted, func(w any) bool {
			return !slices.ContainsFunc(whole, func(v any) bool { return m.contains(v, w) })
		})
	case map[string]any:
		wanted, ok := part.(map[string]any)
		return ok && hasMembers(whole, wanted, m.contains)
	}
	return m.equal(whole, part)
}

// arrayIndex finds an element or, given an array, a run of them.
func (r *run) arrayIndex(v, a, _ any) any {
	array, ok := v.([]any)
	if !ok && v != nil {
		return fmt.Errorf("index cannot be applied to: %s", described(v))
	}
	wanted, ok := a.([]any)
	if !ok {
		wanted = []any{a}
	}
	for i := 0; len(wanted) > 0 && i+len(wanted) <= len(array); i++ {
		if slices.EqualFunc(array[i:i+len(wanted)], wanted, r.equal) {
			return i
		}
	}
	return nil
}

// without takes from an array what gojq's subtraction of b would leave in it.
func (r *run) without(_, a, b any) any {
	array, isArray := a.([]any)
	unwanted, _ := b.([]any)
	if !isArray {
		return a
	}
	return slices.DeleteFunc(slices.Clone(array), func(v any) bool {
		return slices.ContainsFunc(unwanted, func(u any) bool { return r.equal(v, u) })
	})
}

// entry is an element, with the key that ranks it.
type entry struct{ key, value any }

// ranked gives fn an array's elements, keyed by the numbers that they spell.
func ranked(name string, c cost, fn func(*run, []entry) any) native {
	return func(r *run, v, _, _ any) any {
		r.operands = [3]any{v}
		array, ok := v.([]any)
		if !ok {
			return fmt.Errorf("%s cannot be applied to: %s", name, described(v))
		}
		r.alloc(3 * slotBytes * len(array))
		keys, all := make([]any, len(array)), make([]entry, len(array))
		for i, value := range array {
			keys[i], _ = r.number(value)
			all[i] = entry{keys[i], value}
		}
		c(&r.meter, keys, nil, nil)
		return fn(r, all)
	}
}

// extreme passes over null. Of equals, min takes the first and max the last, as in jq.
func extreme(all []entry, direction int) any {
	var best entry
	for _, e := range all {
		if e.key != nil && (best.key == nil || cmp.Or(gojq.Compare(e.key, best.key), 1) == direction) {
			best = e
		}
	}
	return best.value
}

func sorted(all []entry) []any {
	slices.SortStableFunc(all, func(a, b entry) int {
		sign := gojq.Compare(a.key, b.key)
		if sign == 0 && isNumber(a.key) {
			return gojq.Compare(a.value, b.value) // so that the same texts stand together
		}
		return sign
	})
	values := make([]any, len(all))
	for i, e := range all {
		values[i] = e.value
	}
	return values
}

func (r *run) unique(all []entry) any {
	values := sorted(all)
	kept := values[:0]
	for _, v := range values {
		if len(kept) > 0 {
			last := kept[len(kept)-1]
			costCompare(&r.meter, last, v)
			if r.equal(last, v) {
				continue
			}
		}
		kept = append(kept, v)
	}
	return kept
}
