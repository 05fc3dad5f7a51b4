package op

import (
	"cmp"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// inline is a registry that never refers to a schema by name: many MCP clients
// do not follow $ref.
type inline struct{ huma.Registry }

func (r inline) Schema(t reflect.Type, _ bool, _ string) *huma.Schema {
	s := huma.SchemaFromType(r, t)
	if s.Type == huma.TypeInteger {
		s.Format = "" // "int64" is OpenAPI's, and JSON Schema validators warn of it
	}
	if enum, ok := reflect.TypeAssert[interface{ Values() []string }](reflect.Zero(t)); ok {
		for _, value := range enum.Values() {
			s.Enum = append(s.Enum, value)
		}
	}
	if s.Type == huma.TypeArray {
		s.Nullable = false
	}
	return s
}

var schemas = inline{huma.NewMapRegistry("", huma.DefaultSchemaNamer)}

// Schema describes a struct in one piece, without the named fields.
func Schema(t reflect.Type, without ...string) *huma.Schema {
	whole := schemas.Schema(t, false, "")
	s := &huma.Schema{Type: huma.TypeObject, AdditionalProperties: false, Properties: whole.Properties, Required: whole.Required}
	for _, name := range without {
		delete(s.Properties, name)
		s.Required = slices.DeleteFunc(s.Required, func(required string) bool { return required == name })
	}
	s.PrecomputeMessages()
	return s
}

// publicNames is the prefix of a package's types, or of one type, where that is
// not the package's name. Clients are generated from these names.
var publicNames = map[string]string{"outbox": "notify", "connection": "vault", "alerter": "queue", "wire": "queue", "wire.Part": "event"}

// TypeName is what the OpenAPI document and the references call a type, such as QueueTodo.
func TypeName(t reflect.Type) string {
	pkg := path.Base(t.PkgPath())
	name := text.Capital(cmp.Or(publicNames[pkg+"."+t.Name()], publicNames[pkg], pkg))
	return name + strings.TrimPrefix(t.Name(), name)
}

// OutputSchema is Schema for a result, which a later release may add fields to.
func OutputSchema(t reflect.Type) *huma.Schema {
	s := Schema(t)
	allowMore(s)
	return s
}

func allowMore(s *huma.Schema) {
	if s == nil {
		return
	}
	if _, closed := s.AdditionalProperties.(bool); closed {
		s.AdditionalProperties = nil
	}
	allowMore(s.Items)
	for _, property := range s.Properties {
		allowMore(property)
	}
}
