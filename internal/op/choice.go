package op

import (
	"encoding/json"
	"strings"
)

// Two operations can share a route. Each keeps its own role, so a field that
// gives more power can never come under the lesser one.

// or lets a wider operation share o's route. Its input is o's with more fields,
// and a call that fills any of those is a call of it.
func (o *Op) or(wider *Op) *Op {
	route := o.shared(wider)
	route.In, route.OwnerInput = wider.In, wider.OwnerInput
	route.choose = func(args Args) *Op {
		for name, raw := range args {
			if o.OwnerInput().Properties[name] != nil {
				continue
			}
			var value string
			if wider.OwnerInput().Properties[name] == nil || json.Unmarshal(raw, &value) != nil || strings.TrimSpace(value) != "" {
				return wider
			}
			delete(args, name) // it is blank
		}
		return o
	}
	return route
}

// orIfOnly lets a narrower operation share o's route. A call is one of it if
// the flag is true, and there is no field that it lacks.
func (o *Op) orIfOnly(flag string, narrower *Op) *Op {
	route := o.shared(narrower)
	route.choose = func(args Args) *Op {
		for name := range args {
			if narrower.OwnerInput().Properties[name] == nil {
				return o
			}
		}
		if value, _ := decode(args[flag]); tidy(flag, o.OwnerInput().Properties[flag], value) != true {
			return o
		}
		return narrower
	}
	return route
}

func (o *Op) shared(other *Op) *Op {
	route := *o
	route.Doc += " " + other.Doc
	other.Method, other.Path = o.Method, o.Path
	route.Choices = []*Op{o, other}
	return &route
}
