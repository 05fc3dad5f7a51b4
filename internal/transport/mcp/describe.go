package mcp

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"
	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/op"
)

// describe returns an operation's entry in tools/list. described has the fields of earlier tools' results.
func describe(o *op.Op, described map[string]bool) (protocol.Tool, error) {
	tool := protocol.Tool{Name: o.Name, Description: o.Doc, Annotations: protocol.ToolAnnotation{
		ReadOnlyHint:    new(o.ReadOnly),
		DestructiveHint: new(o.Method == http.MethodDelete || o.Method == http.MethodPut),
	}}
	var err error
	if tool.RawInputSchema, err = json.Marshal(o.ToolInput()); err != nil {
		return tool, err
	}
	result := op.OutputSchema(o.Out)
	if !access.IsUnlisted(o.Name) {
		dropRepeats(result, described)
	}
	tool.RawOutputSchema, err = json.Marshal(result)
	return tool, err
}

// dropRepeats leaves a result's field its type alone if an earlier one has said the
// same of it. Eight verbs return a todo, and a model may pay for the list on every turn.
func dropRepeats(s *huma.Schema, described map[string]bool) {
	if s.Items != nil {
		dropRepeats(s.Items, described)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		field := s.Properties[name]
		full, _ := json.Marshal(field) // its tool's schema is encoded too, and reports the error
		dropRepeats(field, described)
		if described[name+string(full)] {
			s.Properties[name] = &huma.Schema{Type: field.Type, Nullable: field.Nullable}
		}
		described[name+string(full)] = true
	}
}
