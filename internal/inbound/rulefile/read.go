// Package rulefile reads and writes a webhook's rules as YAML or JSON. A misread
// rule loses deliveries in silence, so whatever has two readings is refused.
// Whether the rules make sense is for the server to say.
package rulefile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// File is a change to a webhook's rules. What the file leaves out is nil.
type File struct {
	routing.Rules
	lines map[string]int
}

// Line returns where a field such as rules[2].expr stands, or else the nearest
// one that holds it, or 0.
func (f File) Line(field string) int {
	for field != "" && f.lines[field] == 0 {
		field = field[:max(strings.LastIndexAny(field, ".["), 0)]
	}
	return f.lines[field]
}

// LineOf returns the line of the field that the server refused, or 0.
func (f File) LineOf(err error) int { return f.Line(fault.InvalidField(err)) }

// Read takes UTF-8 text with no byte order mark.
func Read(text string) (File, error) {
	root, err := parse(text)
	if err != nil {
		return File{}, err
	}
	f := &File{lines: map[string]int{}}
	if root.Kind == yaml.SequenceNode {
		err = f.rules("rules", root)
	} else {
		err = f.top(root)
	}
	if err == nil && !f.Changes() {
		err = errNothing
	}
	return *f, err
}

func problem(at *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", at.Line, fmt.Sprintf(format, args...))
}

// A reader stores one field's value.
type reader func(field string, value *yaml.Node) error

// emptied says how to ask for what a key with no value may have meant.
var emptied = map[string]string{"rules": "[]", "default_action": "{}", "params": "{}"}

// object reads a mapping whose keys must all have a reader.
func (f *File) object(field string, n *yaml.Node, readers map[string]reader) error {
	known := strings.Join(slices.Sorted(maps.Keys(readers)), ", ")
	if n.Kind != yaml.MappingNode {
		return problem(n, "expected keys with values, as in \"key: value\"; the keys here are: %s", known)
	}
	for key, value := range pairs(n) {
		path := strings.TrimPrefix(field+"."+key.Value, ".")
		f.lines[path] = key.Line
		switch read := readers[key.Value]; {
		case read == nil:
			return problem(key, "unknown key %.64q; check its spelling and indentation. The keys here are: %s", key.Value, known)
		case isNull(value) && emptied[path] != "":
			return problem(key, "%s has no value; write \"%[1]s: %s\" to clear what is saved, or leave the key out to keep it", path, emptied[path])
		case isNull(value):
			return problem(key, "%s has no value; give it one, or leave the key out", key.Value)
		default:
			if err := read(path, value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *File) top(n *yaml.Node) error {
	readers := map[string]reader{
		"rules": f.rules,
		"default_action": func(field string, n *yaml.Node) error {
			f.Default = &routing.Action{}
			return f.action(f.Default)(field, n)
		},
		"params": func(_ string, n *yaml.Node) (err error) {
			f.Params, err = readParams(n)
			return err
		},
	}
	// The API's answer has three more members. In any other file, someone expects them to work.
	for key := range pairs(n) {
		if key.Value == "webhook_id" {
			pass := func(string, *yaml.Node) error { return nil }
			readers["webhook_id"], readers["version"], readers["target_queue"], readers["targets"] = pass, pass, pass, pass
		}
	}
	return f.object("", n, readers)
}

func (f *File) rules(field string, n *yaml.Node) error {
	if n.Kind != yaml.SequenceNode {
		return problem(n, "rules must be a list; start each rule with a dash")
	}
	f.lines[field] = n.Line
	f.Rules.Rules = make([]routing.Rule, len(n.Content))
	for i, item := range n.Content {
		rule, path := &f.Rules.Rules[i], fmt.Sprintf("%s[%d]", field, i)
		f.lines[path] = item.Line
		err := f.object(path, item, map[string]reader{
			"id": word(&rule.ID), "name": prose(&rule.Name), "expr": expr(&rule.Expr), "action": f.action(&rule.Action),
		})
		if err != nil {
			return err
		}
		for _, key := range []string{"expr", "action"} {
			if f.lines[path+"."+key] == 0 {
				return problem(item, "this rule has no %s; a rule's keys go under one dash, at the same indentation", key)
			}
		}
	}
	return nil
}

func (f *File) action(a *routing.Action) reader {
	return func(field string, n *yaml.Node) error {
		return f.object(field, n, map[string]reader{
			"queue": word(&a.Queue), "drop": flag(&a.Drop), "quarantine": flag(&a.Quarantine),
			"endpoints": words(&a.Endpoints), "exclusive": flag(&a.Exclusive),
			"once": flag(&a.Once), "latest": flag(&a.Latest), "work_order": flag(&a.WorkOrder),
			"debounce": word(&a.Debounce), "cancel": flag(&a.Cancel), "priority": word((*string)(&a.Priority)), "parallel": flag(&a.Parallel),
			"notify": word(&a.Notify), "notify_severity": word(&a.NotifySeverity),
		})
	}
}
