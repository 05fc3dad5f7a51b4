package op

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// Args is an operation's input as it arrived, by field.
type Args map[string]json.RawMessage

var errTooLarge = fault.New(fault.TooLarge, "the body may be at most %d MiB, unless it carries a payload for a todo or a dry run", maxInput>>20)

// ReadBody reads the request for an operation that is not Large.
func ReadBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxInput))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, errTooLarge
	} else if err != nil {
		return nil, fault.Invalid("body", "it broke off")
	}
	return body, nil
}

// asSent lets the decoder pass what is dealt with afterwards, or is kept as it came.
var asSent = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// ParseArgs reads a JSON object. Nothing at all is an empty one.
func ParseArgs(data []byte) (Args, error) {
	args := Args{}
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if len(data) == 0 || string(data) == "null" {
		return args, nil
	}
	err := jsonv2.Unmarshal(bytes.ToValidUTF8(data, []byte("\uFFFD")), (*members)(&args), asSent...)
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return nil, refusal
	} else if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, fault.New(fault.InvalidArgument, "the input must be a JSON object: %v, at byte %d", syntax.Err, syntax.ByteOffset+1)
	} else if err != nil {
		return nil, fault.New(fault.InvalidArgument, "the input must be a JSON object")
	}
	return args, nil
}

// members reads Args, and refuses a name that is given twice, of which a map
// would keep the last value.
type members Args

func (m *members) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if open, err := d.ReadToken(); err != nil || open.Kind() != '{' {
		return cmp.Or(err, errors.New("not an object"))
	}
	for d.PeekKind() != '}' {
		token, err := d.ReadToken()
		if err != nil {
			return err
		}
		name := token.String()
		value, err := d.ReadValue()
		if err != nil {
			return err
		}
		if (*m)[name] != nil {
			return givenTwice(name)
		}
		// A payload or a result is stored as it came, so it loses nothing.
		if kind := value.Kind(); (kind == '{' || kind == '[') && name != "payload" && name != "result" {
			err := jsonv2.Unmarshal(value, new(jsontext.Value), jsontext.AllowInvalidUTF8(true))
			if repeat, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
				return givenTwice(name + strings.ReplaceAll(string(repeat.JSONPointer), "/", "."))
			}
		}
		(*m)[name] = bytes.Clone(value)
	}
	_, err := d.ReadToken()
	return err
}

func givenTwice(field string) error {
	return fault.Invalid(text.Line(field, 64), "is given twice; give it once")
}

// CheckSize reports whether arguments that took size bytes carry a payload, and
// refuses any others that are larger than an ordinary input.
func (a Args) CheckSize(size int) (hasPayload bool, err error) {
	raw, given := a["payload"]
	if hasPayload = given && string(raw) != "null"; !hasPayload && size > maxInput {
		return false, errTooLarge
	}
	return hasPayload, nil
}

// Set gives a field a value from a URL. check converts it to the field's type.
func (a Args) Set(name, value string) {
	a[name], _ = json.Marshal(value) // a string always encodes
}

// cleared is what null, or nothing but spaces, sets a nullable field to.
// Anywhere else it is as if the field had been left out.
var cleared = map[string]any{huma.TypeString: "", huma.TypeInteger: 0}

// check tidies the arguments, validates them and returns them as one object.
// A field that may hold any JSON is passed on without being decoded, so every
// digit of its numbers survives.
func (a Args) check(schema *huma.Schema) ([]byte, error) {
	values := make(map[string]any, len(a))
	for name, raw := range a {
		field := schema.Properties[name]
		switch {
		case field == nil:
			return nil, unknownField(name, schema)
		case field.Nullable && (string(raw) == "null" || strings.Trim(string(raw), `" `) == ""):
			values[name] = cleared[field.Type]
		case string(raw) == "null":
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
			if v = tidy(field, v); v != nil {
				values[name] = v
			}
		}
	}
	for _, name := range schema.Required {
		if values[name] == nil {
			return nil, fault.Invalid(name, "is required")
		}
	}
	var result huma.ValidateResult
	huma.Validate(schemas, schema, huma.NewPathBuffer(nil, 0), huma.ModeWriteToServer, values, &result)
	if len(result.Errors) > 0 {
		detail, _ := errors.AsType[*huma.ErrorDetail](result.Errors[0])
		return nil, fault.Invalid(text.Line(detail.Location, 64), "%s", detail.Message)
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
// text is trimmed and cleaned, "5" is 5, and one string is a list of one. An
// empty string is nil, as if it had been left out.
func tidy(s *huma.Schema, v any) any {
	if s == nil {
		return v
	}
	switch v := v.(type) {
	case string:
		return tidyString(s, strings.TrimSpace(text.Clean(v)))
	case json.Number:
		if s.Type == huma.TypeString {
			return v.String()
		}
		if n, err := v.Float64(); err == nil {
			return n // 5.0 is 5
		}
	case []any:
		for i := range v {
			v[i] = tidy(s.Items, v[i])
		}
	case map[string]any:
		for name := range v {
			v[name] = tidy(s.Properties[name], v[name])
		}
	}
	return v
}

func tidyString(s *huma.Schema, v string) any {
	switch {
	case v == "":
		return nil
	case s.Type == huma.TypeArray:
		return []any{tidy(s.Items, v)}
	case s.Type == huma.TypeInteger:
		if n, err := strconv.Atoi(v); err == nil {
			return n
		}
	case s.Type == huma.TypeBoolean:
		if b, err := strconv.ParseBool(v); err == nil {
			return b
		}
	case len(s.Enum) > 0:
		return strings.ToLower(v)
	}
	return v
}

// misfit explains a value that the schema let through and the field cannot hold.
func misfit(err error) error {
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fault.Invalid(e.Field[strings.LastIndex(e.Field, ".")+1:], "is out of range")
	}
	return err
}
