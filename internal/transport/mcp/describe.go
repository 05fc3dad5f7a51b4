package mcp

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/internal/wire"
)

// describeAll returns the entries of tools/list, by name.
func describeAll(ops []*op.Op) (tools []protocol.Tool) {
	described := map[string]bool{}
	for _, o := range ops {
		if o.IsTool() && !access.IsUnlisted(o.Name) {
			tools = append(tools, describe(o, described))
		}
	}
	slices.SortFunc(tools, func(a, b protocol.Tool) int { return strings.Compare(a.Name, b.Name) })
	return tools
}

// describe returns an operation's entry in tools/list. described has the fields of earlier tools' results.
func describe(o *op.Op, described map[string]bool) protocol.Tool {
	result := op.OutputSchema(o.Out)
	dropRepeats(result, described)
	return protocol.Tool{Name: o.Name, Description: o.Doc, RawInputSchema: encode(o.ToolInput()), RawOutputSchema: encode(result),
		Annotations: wire.Annotations(o.Name, o.ReadOnly)}
}

func encode(s *huma.Schema) json.RawMessage {
	encoded, _ := json.Marshal(s) // it is made of our own types, and the tests list every tool
	return encoded
}

// dropRepeats leaves a result's field its type alone if an earlier one has said the
// same of it. Eight verbs return a todo, and a model may pay for the list on every turn.
func dropRepeats(s *huma.Schema, described map[string]bool) {
	if s.Items != nil {
		dropRepeats(s.Items, described)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		field := s.Properties[name]
		full := encode(field)
		dropRepeats(field, described)
		if described[name+string(full)] {
			s.Properties[name] = &huma.Schema{Type: field.Type, Nullable: field.Nullable}
		}
		described[name+string(full)] = true
	}
}
