package op

import (
	"encoding/json"
	"strings"
)

// or lets a second operation share o's route. Its input is o's with more fields,
// and a call that fills any of those is a call of it. Each keeps its own role,
// so a field that gives more power can never come under the lesser one.
func (o *Op) or(wider *Op) *Op {
	route := *o
	route.In, route.OwnerInput = wider.In, wider.OwnerInput
	route.Doc += " " + wider.Doc
	route.Choices = []*Op{o, wider}
	return &route
}

// choose returns the operation that args are for. It takes out the wider one's blank fields.
func (o *Op) choose(args Args) *Op {
	plain, wider := o.Choices[0], o.Choices[1]
	for name, raw := range args {
		if plain.OwnerInput().Properties[name] != nil {
			continue
		}
		var value string
		if wider.OwnerInput().Properties[name] == nil || json.Unmarshal(raw, &value) != nil || strings.TrimSpace(value) != "" {
			return wider
		}
		delete(args, name)
	}
	return plain
}
