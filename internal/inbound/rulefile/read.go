// Package rulefile reads and writes the files that people keep, as YAML or JSON: a
// webhook's rules, and a whole set-up, which holds such rules. A misread rule loses
// deliveries in silence, so whatever has two readings is refused. Whether a file
// makes sense is for the server to say.
package rulefile

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/schema"
)

// File is a change to a webhook's rules. What the file leaves out is nil.
type File struct {
	routing.Rules
	Document
}

// LineOf returns the line of the field that the server refused, or 0.
func (f File) LineOf(err error) int { return f.Line(fault.InvalidField(err)) }

var errNoRules = errors.New(`has no rules, default_action or params; to remove all rules, write "rules: []"`)

// Read takes UTF-8 text with no byte order mark, and returns its first mistake.
func Read(text string) (File, error) { return read(text, false) }

// ReadWhole is Read for a text that stands for all there is: what it leaves out is cleared.
func ReadWhole(text string) (File, error) {
	f, err := read(text, true)
	f.Rules = Whole(f.Rules)
	return f, err
}

func read(text string, whole bool) (f File, err error) {
	root, err := parse(text)
	if errors.Is(err, errEmpty) {
		return f, errNoRules
	} else if err != nil {
		return f, err
	}
	if root.Kind == yaml.SequenceNode {
		root = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Value: "rules", Line: root.Line}, root}}
	}
	dropAnswer(root)
	f.lines, f.whole = map[string]int{}, whole
	if f.JSON = f.value("", root, schema.Of(reflect.TypeFor[routing.Rules]())); len(f.Mistakes) > 0 {
		return f, f.Mistakes[0]
	}
	if err = json.Unmarshal(f.JSON, &f.Rules); err == nil && !f.Changes() {
		err = errNoRules
	}
	return f, err
}

// dropAnswer takes out what the API's answer has besides the rules. In any other file, someone expects those keys to work.
func dropAnswer(root *yaml.Node) {
	var kept []*yaml.Node
	isAnswer := false
	for key, value := range pairs(root) {
		isAnswer = isAnswer || key.Value == "webhook_id"
		if !slices.Contains([]string{"webhook_id", "version", "target_queue", "targets"}, key.Value) {
			kept = append(kept, key, value)
		}
	}
	if isAnswer {
		root.Content = kept
	}
}
