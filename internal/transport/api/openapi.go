package api

import (
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/version"
)

// openAPI describes the routes from the types of their operations.
func openAPI(ops []*op.Op, baseURL string) ([]byte, error) {
	doc := &huma.OpenAPI{
		OpenAPI:  "3.1.0",
		Info:     &huma.Info{Title: "Switchboard operator API", Version: version.String()},
		Servers:  []*huma.Server{{URL: baseURL + Path}},
		Security: []map[string][]string{{"apiKey": {}}},
		Components: &huma.Components{
			Schemas:         huma.NewMapRegistry("", huma.DefaultSchemaNamer),
			SecuritySchemes: map[string]*huma.SecurityScheme{"apiKey": {Type: "http", Scheme: "bearer"}},
		},
	}
	// named describes a result once, and refers to it.
	named := func(mediaType string, t reflect.Type) map[string]*huma.MediaType {
		name := op.TypeName(t)
		doc.Components.Schemas.Map()[name] = op.OutputSchema(t)
		return map[string]*huma.MediaType{mediaType: {Schema: &huma.Schema{Ref: "#/components/schemas/" + name}}}
	}
	problem := named("application/problem+json", reflect.TypeFor[fault.Problem]())
	for _, o := range ops {
		described := &huma.Operation{
			OperationID: o.Name, Method: o.Method, Path: o.Path, Summary: o.Doc,
			Responses: map[string]*huma.Response{
				strconv.Itoa(o.Status): {Description: http.StatusText(o.Status), Content: named("application/json", o.Out)},
				"default":              {Description: "A refusal", Content: problem},
			},
		}
		describeInput(described, o)
		doc.AddOperation(described)
	}
	return json.Marshal(doc)
}

func describeInput(described *huma.Operation, o *op.Op) {
	inPath := pathFields(o)
	for _, name := range inPath {
		field := o.OwnerInput().Properties[name]
		described.Parameters = append(described.Parameters,
			&huma.Param{Name: name, In: "path", Required: true, Description: field.Description, Schema: field})
	}
	rest := o.InputWithout(inPath...)
	for _, field := range rest.Properties {
		// Any JSON includes null, and Huma would list an empty type beside it.
		field.Nullable = field.Nullable && field.Type != ""
	}
	switch {
	case len(rest.Properties) == 0:
	case o.Method == http.MethodGet:
		for _, name := range slices.Sorted(maps.Keys(rest.Properties)) {
			field := rest.Properties[name]
			described.Parameters = append(described.Parameters,
				&huma.Param{Name: name, In: "query", Description: field.Description, Schema: field})
		}
	default:
		described.RequestBody = &huma.RequestBody{
			Required: len(rest.Required) > 0, Content: map[string]*huma.MediaType{"application/json": {Schema: rest}},
		}
	}
}
