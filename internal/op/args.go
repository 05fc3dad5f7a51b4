package op

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"unicode/utf8"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/platform/upload"
)

// Args is an operation's input as it arrived, by field.
type Args map[string]json.RawMessage

// asSent lets the decoder pass what is dealt with afterwards, or is kept as it came.
var asSent = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// ParseArgs reads a JSON object. Nothing at all is an empty one.
func ParseArgs(data []byte) (Args, error) {
	args := Args{}
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if len(data) == 0 || string(data) == "null" {
		return args, nil
	}
	if !utf8.Valid(data) { // only then is it worth a copy
		data = bytes.ToValidUTF8(data, []byte("\uFFFD"))
	}
	err := jsonv2.Unmarshal(data, (*members)(&args), asSent...)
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
	hasPayload = given && string(raw) != "null"
	if !hasPayload && size > upload.MaxInput {
		return false, upload.ErrInputTooLarge
	}
	return hasPayload, nil
}

// splitLarge takes out a large payload, of which checking and decoding would make three more copies.
func (a Args) splitLarge() (rest Args, payload json.RawMessage) {
	value := jsontext.Value(a["payload"])
	if len(value) <= upload.MaxInput || value.Compact() != nil { // as a smaller one is
		return a, nil
	}
	a["payload"] = json.RawMessage(value) // it was compacted in place
	rest = maps.Clone(a)
	rest["payload"] = json.RawMessage(`{}`)
	return rest, a["payload"]
}

// Set gives a field a value from a URL. check converts it to the field's type.
func (a Args) Set(name, value string) {
	a[name], _ = json.Marshal(value) // a string always encodes
}
