package setup

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/inbound/rulefile"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// Exported is a set-up as a file.
type Exported struct {
	File string `json:"file" doc:"YAML, with a variable's name in the place of each secret."`
}

// Export writes the caller's set-up, less what has its default.
func (s *Setups) Export(ctx context.Context, who access.Caller, _ struct{}) (Exported, error) {
	all, err := s.Site.read(ctx, who)
	if err != nil {
		return Exported{}, err
	}
	e := exporter{defaultsOf(s.Site), map[*thing][]*thing{}, map[string]bool{}}
	for _, t := range all.list {
		e.under[t.on] = append(e.under[t.on], t)
	}
	file, err := rulefile.Encode(e.sections(nil, atTop, nil).json())
	return Exported{text.EscapeControls(file)}, err
}

type exporter struct {
	defaults defaults
	// under is by endpoint, and has the rest under nil.
	under     map[*thing][]*thing
	variables map[string]bool
}

// sections adds a member for each of the kinds that there is a thing of.
func (e exporter) sections(into object, kinds []*kind, on *thing) object {
	for _, k := range kinds {
		var section object
		for _, t := range e.under[on] {
			if t.kind == k {
				section.add(t.name, e.sections(e.body(t), onEndpoint, t).json())
			}
		}
		if section != nil {
			into.add(k.plural(), section.json())
		}
	}
	return into
}

func (e exporter) body(t *thing) (body object) {
	shown := maps.Clone(t.fields)
	for path, s := range t.secrets {
		// A webhook's URL is new on another server, so a secret that was made with it may as well be.
		if s.value == t.text(path) && path == hookURL || t.kind == webhooks && !senderOf(t).Dictates && !senderOf(t).Open {
			continue
		}
		name := Variable(t.kind.name + " " + strings.TrimPrefix(path[strings.LastIndex(path, ".")+1:], "signing_") + " " + t.fullName())
		for n, stem := 2, name; e.variables[name]; n++ {
			name = fmt.Sprint(stem, "_", n)
		}
		e.variables[name] = true
		put(shown, path, encode(Reference{Env: name}))
	}
	for _, field := range t.kind.fields() {
		if value := shown[field]; value != nil && !bytes.Equal(value, e.defaults.of(t, field)) {
			body.add(field, value)
		}
	}
	return body
}

var notInVariable = regexp.MustCompile(`[^A-Z0-9]+`)

// Variable names an environment variable. Its prefix keeps it from the commands that a worker runs.
func Variable(words string) string {
	return "SWITCHBOARD_" + strings.Trim(notInVariable.ReplaceAllString(strings.ToUpper(words), "_"), "_")
}
