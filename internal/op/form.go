package op

import (
	"encoding/json"
	"net/url"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

// FormArgs reads an HTML form as the operation's input. Names that begin with an
// underscore are passed over, and a dot reaches into an object. A list is its
// field's values, split at commas; a field that is there but blank empties it. Any
// other field has one value, though a hidden blank or false may stand before it.
// An object, a list of objects or open JSON is written as JSON.
func (o *Op) FormArgs(form url.Values) (Args, error) {
	input := map[string]any{}
	for name, values := range form {
		if strings.HasPrefix(name, "_") {
			continue
		}
		object, schema, path := input, o.OwnerInput(), strings.Split(name, ".")
		for i, key := range path {
			if whole := strings.Join(path[:i], "."); i > 0 && strings.TrimSpace(strings.Join(form[whole], "")) != "" {
				return nil, givenTwice(whole)
			}
			schema = schema.Properties[key]
			if schema == nil {
				return nil, unknownField(name, o.OwnerInput())
			}
		}
		value, given, err := formValue(name, schema, values)
		if err != nil {
			return nil, err
		} else if !given {
			// An object whose fields are all blank is empty, and not left as it was.
			if len(path) > 1 && input[path[0]] == nil {
				input[path[0]] = map[string]any{}
			}
			continue
		}
		for _, key := range path[:len(path)-1] {
			inner, ok := object[key].(map[string]any)
			if !ok {
				inner = map[string]any{}
			}
			object[key], object = inner, inner
		}
		object[path[len(path)-1]] = value
	}
	data, err := encode(input)
	if err != nil {
		return nil, err
	}
	return ParseArgs(data)
}

func formValue(name string, s *huma.Schema, values []string) (value any, given bool, err error) {
	if s.Type == huma.TypeArray && s.Items.Type != huma.TypeObject {
		items := []string{}
		for item := range strings.SplitSeq(strings.Join(values, ","), ",") {
			if item := strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
		return items, true, nil
	}
	var last string
	for _, next := range values {
		next = strings.TrimSpace(next)
		if next == "" {
			continue
		}
		if unchecked := s.Type == huma.TypeBoolean && last == "false"; last != "" && last != next && !unchecked {
			return nil, false, givenTwice(name)
		}
		last = next
	}
	switch {
	case last == "":
		return nil, s.Nullable, nil
	case s.Type == "", s.Type == huma.TypeObject, s.Type == huma.TypeArray:
		var raw json.RawMessage
		if err := json.Unmarshal([]byte(last), &raw); err != nil {
			return nil, false, fault.Invalid(name, "is not JSON: %v", err)
		}
		return raw, true, nil
	}
	return last, true, nil
}
