// Package schema describes a Go type in JSON Schema.
package schema

import (
	"reflect"
	"slices"

	"github.com/danielgtaylor/huma/v2"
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

// Registry is for huma.Validate.
var Registry huma.Registry = inline{huma.NewMapRegistry("", huma.DefaultSchemaNamer)}

// Of describes a struct in one piece, without the named fields.
func Of(t reflect.Type, without ...string) *huma.Schema {
	whole := Registry.Schema(t, false, "")
	s := &huma.Schema{Type: huma.TypeObject, AdditionalProperties: false, Properties: whole.Properties, Required: whole.Required}
	for _, name := range without {
		delete(s.Properties, name)
		s.Required = slices.DeleteFunc(s.Required, func(required string) bool { return required == name })
	}
	s.PrecomputeMessages()
	return s
}
