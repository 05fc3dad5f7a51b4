package interop

import (
	"encoding"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// vendorTypes is what a sender says that its payloads hold: each type's members
// by the type's name.
type vendorTypes map[string][]member

type member struct {
	// name has ".#" added for each list that the value stands in.
	name string
	// of is the value's type, and is empty for a string or for open JSON.
	of string
}

// noText is the type of numbers, times and booleans.
const noText = "noText"

// payloadType is the type whose members are those of every payload.
const payloadType = "Payload"

func (v vendorTypes) add(to string, m member) {
	if !slices.Contains(v[to], m) {
		v[to] = append(v[to], m)
	}
}

// addStruct records the members of the Go struct t as those of the type named to.
func (v vendorTypes) addStruct(to string, t reflect.Type) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "":
			v.addStruct(to, field.Type)
		case field.IsExported() && name != "-" && name != "":
			v.addField(to, name, field.Type)
		}
	}
}

func (v vendorTypes) addField(to, name string, t reflect.Type) {
	switch kind := t.Kind(); {
	case kind == reflect.String, kind == reflect.Interface, kind == reflect.Map, t == reflect.TypeFor[json.RawMessage]():
		v.add(to, member{name: name})
	case kind == reflect.Pointer:
		v.addField(to, name, t.Elem())
	case kind == reflect.Slice:
		v.addField(to, name+".#", t.Elem())
	case kind != reflect.Struct, t.Implements(reflect.TypeFor[encoding.TextMarshaler]()), t.Name() == "ISOTime":
		v.add(to, member{name, noText})
	case t.Name() == "":
		v.addType(to, name, to+"_"+strings.TrimSuffix(name, ".#"), t)
	default:
		v.addType(to, name, t.Name(), t)
	}
}

func (v vendorTypes) addType(to, name, of string, t reflect.Type) {
	if m := (member{name, of}); !slices.Contains(v[to], m) {
		v.add(to, m)
		v.addStruct(of, t)
	}
}

// addSample records the members of a sample, and names each type after the
// member that holds it. A null may be text in another delivery.
func (v vendorTypes) addSample(to, name string, value gjson.Result) {
	switch {
	case value.IsArray():
		for _, item := range value.Array() {
			v.addSample(to, name+".#", item)
		}
	case value.IsObject():
		of := to
		if name != "" {
			of = strings.ToUpper(name[:1]) + strings.ReplaceAll(name[1:], ".#", "")
			v.add(to, member{name, of})
		}
		for key, inner := range value.ForEach {
			v.addSample(of, key.Str, inner)
		}
	case value.Type == gjson.String, value.Type == gjson.Null:
		v.add(to, member{name: name})
	default:
		v.add(to, member{name, noText})
	}
}

var (
	tsComment = regexp.MustCompile(`(?s)/\*\*.*?\*/`)
	tsType    = regexp.MustCompile(`(?ms)^type (\w*)WebhookPayload = (\{.*?^\}|[^;]*);`)
	tsMember  = regexp.MustCompile(`(?m)^  ([a-z]\w*)\??: (.*);`)
	tsName    = regexp.MustCompile(`(\w+)WebhookPayload\b`)
	tsNoText  = regexp.MustCompile(`"(Boolean|Float|Int|DateTime|TimelessDate)"`)
)

// linearTypes reads the declarations that Linear generates from its schema.
func linearTypes(t *testing.T) vendorTypes {
	files, _ := filepath.Glob(filepath.Join(npmDir(t), "node_modules/@linear/sdk/dist/index-*.d.mts"))
	if len(files) != 1 {
		t.Fatalf("found the declarations %q", files)
	}
	declarations, err := os.ReadFile(files[0])
	if err != nil {
		t.Fatal(err)
	}
	bodies := map[string]string{}
	for _, found := range tsType.FindAllStringSubmatch(tsComment.ReplaceAllString(string(declarations), ""), -1) {
		bodies[found[1]] = found[2]
	}
	// alternatives returns the object types that a declared type stands for.
	var alternatives func(declared string) []string
	alternatives = func(declared string) (names []string) {
		for _, found := range tsName.FindAllStringSubmatch(declared, -1) {
			if body := bodies[found[1]]; strings.HasPrefix(body, "{") {
				names = append(names, found[1])
			} else {
				names = append(names, alternatives(body)...)
			}
		}
		return names
	}
	v := vendorTypes{}
	for to, body := range bodies {
		if strings.Contains(body, "webhookTimestamp") {
			to = payloadType
		}
		for _, found := range tsMember.FindAllStringSubmatch(body, -1) {
			name, declared := found[1]+strings.Repeat(".#", strings.Count(found[2], "Array<")), found[2]
			objects := alternatives(declared)
			for _, of := range objects {
				v.add(to, member{name, of})
			}
			if objects == nil && !tsNoText.MatchString(declared) {
				v.add(to, member{name: name})
			} else if objects == nil {
				v.add(to, member{name, noText})
			}
		}
	}
	return v
}
