package op

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/money"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// cleared is what null, or nothing but spaces, sets a nullable field to.
// Anywhere else it is as if the field had been left out, unless it has a least length.
var cleared = map[string]any{huma.TypeString: "", huma.TypeInteger: 0, huma.TypeNumber: 0}

// check tidies the arguments, validates them and returns them as one object.
// A field that may hold any JSON is passed on without being decoded, so every
// digit of its numbers survives.
func (a Args) check(schema *huma.Schema) ([]byte, error) {
	values := make(map[string]any, len(a))
	var blobs []string
	for name, raw := range a {
		field := schema.Properties[name]
		switch {
		case field == nil:
			return nil, unknownField(name, schema)
		case field.Nullable && (string(raw) == "null" || field.Type != "" && strings.Trim(string(raw), `" `) == ""):
			values[name] = cleared[field.Type]
		case string(raw) == "null":
		case field.ContentEncoding != "" && raw[0] == '"': // decoding checks it, in a tenth of the validator's time
			blobs = append(blobs, name)
		case field.Type == "":
			values[name] = raw
		default:
			v, err := decode(raw)
			if err != nil {
				return nil, fault.Invalid(name, "is not JSON")
			}
			if err := checkNames(name, field, v); err != nil {
				return nil, err
			}
			if tidied := tidy(name, field, v); tidied != nil {
				values[name] = tidied
			} else if field.MinLength != nil {
				return nil, fault.Invalid(name, "is empty; give it a value, or leave it out")
			}
		}
	}
	for _, name := range schema.Required {
		if values[name] == nil {
			return nil, fault.Invalid(name, "is required")
		}
	}
	var result huma.ValidateResult
	huma.Validate(registry, schema, huma.NewPathBuffer(nil, 0), huma.ModeWriteToServer, values, &result)
	if len(result.Errors) > 0 {
		detail, _ := errors.AsType[*huma.ErrorDetail](result.Errors[0])
		return nil, fault.Invalid(text.Line(detail.Location, 64), "%s", detail.Message)
	}
	for _, name := range blobs {
		values[name] = a[name]
	}
	return encode(values)
}

// decode keeps every digit of a number. Most values are strings, which need no Decoder.
func decode(raw json.RawMessage) (v any, err error) {
	if s, err := jsontext.AppendUnquote(nil, raw); err == nil {
		return string(s), nil
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	err = decoder.Decode(&v)
	return v, err
}

// checkNames refuses an unknown field inside a value. The validator and the
// decoder would take one in another letter case, which tidy passes over.
func checkNames(path string, s *huma.Schema, v any) (err error) {
	switch v := v.(type) {
	case []any:
		for i := 0; i < len(v) && s.Items != nil && err == nil; i++ {
			err = checkNames(path+"["+strconv.Itoa(i)+"]", s.Items, v[i])
		}
	case map[string]any:
		for name, value := range v {
			if field := s.Properties[name]; field != nil {
				err = cmp.Or(err, checkNames(path+"."+name, field, value))
			} else if len(s.Properties) > 0 {
				return unknownField(path+"."+name, s)
			}
		}
	}
	return err
}

func unknownField(name string, schema *huma.Schema) error {
	if len(schema.Properties) == 0 {
		return fault.Invalid(text.Line(name, 64), "unknown field; this call takes none")
	}
	known := slices.Sorted(maps.Keys(schema.Properties))
	return fault.Invalid(text.Line(name, 64), "unknown field; the fields are: %s", strings.Join(known, ", "))
}

// tidy returns a value as its schema wants it wherever the meaning is plain:
// text is trimmed and cleaned, an id is in lower case, "5" is 5, and one string is a
// list of one. An empty string is nil, as if it had been left out.
func tidy(field string, s *huma.Schema, v any) any {
	if s == nil {
		return v
	}
	switch v := v.(type) {
	case string:
		return tidyString(field, s, strings.TrimSpace(text.Clean(v)))
	case json.Number:
		if s.Type == huma.TypeString {
			return v.String()
		}
		if n, err := v.Float64(); err == nil {
			return n // 5.0 is 5
		}
	case bool:
		if s.Type == huma.TypeString && len(s.Enum)+len(s.Examples) > 0 {
			return strconv.FormatBool(v) // the field's own refusal says what it takes
		}
	case []any:
		for i := range v {
			v[i] = tidy(field, s.Items, v[i])
		}
	case map[string]any:
		for name := range v {
			v[name] = tidy(name, s.Properties[name], v[name])
		}
	}
	return v
}

// takesID is false for free text, a secret and a sender's own ids, which may only look like one of ours.
func takesID(field string) bool {
	return strings.HasSuffix(field, "_id") || slices.Contains([]string{"id", "webhook_ids", "endpoint_ids", "endpoint", "sink", "connection", "member"}, field)
}

func tidyString(field string, s *huma.Schema, v string) any {
	switch {
	case v == "":
		return nil
	case s.Type == huma.TypeArray:
		return []any{tidy(field, s.Items, v)}
	case s.Type == huma.TypeInteger:
		if n, err := strconv.Atoi(v); err == nil {
			return n
		}
	case s.Type == huma.TypeNumber: // every fraction that is sent is dollars
		if n, err := money.ParseDollars(v); err == nil {
			return n
		}
	case s.Type == huma.TypeBoolean:
		if b, err := strconv.ParseBool(v); err == nil {
			return b
		}
	case len(s.Enum) > 0, takesID(field) && id.Is(v):
		return strings.ToLower(v)
	}
	return v
}

// misfit explains a value that the schema let through and the field cannot hold.
func misfit(err error) error {
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fault.Invalid(e.Field[strings.LastIndex(e.Field, ".")+1:], "is out of range")
	}
	if _, ok := errors.AsType[base64.CorruptInputError](err); ok {
		return fault.Invalid("data", "must be base64, with padding")
	}
	return err
}
