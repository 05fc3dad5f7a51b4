package op

import (
	"cmp"
	"path"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/switchboard/switchboard/internal/platform/schema"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// Schema describes a struct in one piece, without the named fields.
func Schema(t reflect.Type, without ...string) *huma.Schema { return schema.Of(t, without...) }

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

var registry = schema.Registry
