package rulefile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"go.yaml.in/yaml/v3"
)

// MaxMistakes is where a list of them ends.
const MaxMistakes = 100

// Mistake is what is wrong at one place in a file.
type Mistake struct {
	Line    int    `json:"line,omitempty"`
	Field   string `json:"field,omitempty" doc:"Its path in the file."`
	Message string `json:"message"`
}

func (m Mistake) Error() string {
	if m.Line == 0 {
		return m.Message
	}
	return fmt.Sprintf("line %d: %s", m.Line, m.Message)
}

func problem(at *yaml.Node, format string, args ...any) error {
	return Mistake{Line: at.Line, Message: fmt.Sprintf(format, args...)}
}

// Document is a file as JSON, less each value that has a mistake.
type Document struct {
	JSON     json.RawMessage
	Mistakes []Mistake
	lines    map[string]int
	// whole is set if a key that is left out is cleared, and not kept.
	whole bool
}

// Decode reads UTF-8 text with no byte order mark. The schema says how to take each
// scalar, so that text such as 0123 or no stays text. Ranges and enums are not checked.
func Decode(text string, s *huma.Schema) Document {
	d := Document{lines: map[string]int{}}
	if root, err := parse(text); err != nil {
		d.fail("", err)
	} else {
		d.JSON = d.value("", root, s)
	}
	return d
}

// Line returns where a field such as rules[2].expr stands, or else the nearest
// one that holds it, or 0.
func (d *Document) Line(field string) int {
	for field != "" && d.lines[field] == 0 {
		field = field[:max(strings.LastIndexAny(field, ".["), 0)]
	}
	return d.lines[field]
}

// Note adds a mistake that somebody else has found in a field, unless it is listed.
func (d *Document) Note(field, format string, args ...any) {
	d.add(Mistake{d.Line(field), field, fmt.Sprintf(format, args...)})
}

// Faulted reports whether there is a mistake in a field, or in one that it holds.
func (d *Document) Faulted(field string) bool {
	return slices.ContainsFunc(d.Mistakes, func(m Mistake) bool {
		rest, within := strings.CutPrefix(m.Field, field)
		return within && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}

func (d *Document) add(m Mistake) {
	if len(d.Mistakes) < MaxMistakes && !slices.Contains(d.Mistakes, m) {
		d.Mistakes = append(d.Mistakes, m)
	}
}

// located finds the line in our own messages and in the parser's.
var located = regexp.MustCompile(`(?s)^(?:line (\d+): )?(.*)`)

func (d *Document) fail(field string, err error) {
	parts := located.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // none is 0
	d.add(Mistake{line, field, parts[2]})
}

// value returns nil for one that has a mistake.
func (d *Document) value(field string, n *yaml.Node, s *huma.Schema) json.RawMessage {
	if s.AnyOf != nil {
		s = s.AnyOf[max(0, slices.IndexFunc(s.AnyOf, func(one *huma.Schema) bool { return (one.Type == huma.TypeObject) == (n.Kind == yaml.MappingNode) }))]
	}
	var value json.RawMessage
	var err error
	switch key := lastKey(field); {
	case isNull(n) && s.Nullable && s.Type == huma.TypeObject:
		value = json.RawMessage("{}")
	case isNull(n) && n.Value != "" && (s.Nullable || s.Default != nil):
		value = json.RawMessage("null")
	case isNull(n) && emptied[field] != "" && d.whole:
		err = problem(n, "%s has no value; indent what belongs to it, or write \"%[1]s: %s\" to clear what is saved", key, emptied[field])
	case isNull(n) && emptied[field] != "":
		err = problem(n, "%s has no value; write \"%[1]s: %s\" to clear what is saved, or leave the key out to keep it", key, emptied[field])
	case isNull(n):
		err = problem(n, "%s has no value; give it one, or leave the key out. Text that starts with # needs quotes", key)
	case s.WriteOnly && n.Kind != yaml.MappingNode:
		err = problem(n, "%s is a secret, and never goes in the file; give {env: VARIABLE} or {file: PATH}", key)
	case s.Type == huma.TypeObject:
		value, err = d.object(field, n, s)
	case s.Type == huma.TypeArray:
		value, err = d.list(field, n, s.Items)
	case s.Type == "":
		value, err = readOpen(key, n)
	default:
		value, err = scalar(field, n, s)
	}
	if err != nil {
		d.fail(field, err)
		return nil
	}
	return value
}

// emptied says how to ask for what a key with no value may have meant.
var emptied = map[string]string{"rules": "[]", "default_action": "{}", "params": "{}"}

func (d *Document) object(field string, n *yaml.Node, s *huma.Schema) (json.RawMessage, error) {
	each, _ := s.AdditionalProperties.(*huma.Schema)
	known := func() string { return strings.Join(slices.Sorted(maps.Keys(s.Properties)), ", ") }
	switch {
	case n.Kind != yaml.MappingNode && each != nil:
		return nil, problem(n, "%s must hold names, each with a colon and no dash", lastKey(field))
	case n.Kind != yaml.MappingNode:
		return nil, problem(n, "expected keys with values, as in \"key: value\"; the keys here are: %s", known())
	}
	var members [][]byte
	for key, value := range pairs(n) {
		path := strings.TrimPrefix(field+"."+key.Value, ".")
		d.lines[path] = key.Line
		if member := cmp.Or(s.Properties[key.Value], each); member == nil {
			d.fail(path, problem(key, "unknown key %.64q; check its spelling and indentation. The keys here are: %s", key.Value, known()))
		} else if read := d.value(path, value, member); read != nil {
			members = append(members, append([]byte(quoted(key.Value)+":"), read...))
		}
	}
	for _, key := range s.Required {
		if path := field + "." + key; d.lines[path] == 0 && strings.HasSuffix(field, "]") {
			d.Note(path, "this rule has no %s; a rule's keys go under one dash, at the same indentation", key)
		} else if d.lines[path] == 0 {
			d.Note(path, "%s has no %s; check the indentation below it", lastKey(field), key)
		}
	}
	return enclosed("{", members, "}"), nil
}

func (d *Document) list(field string, n *yaml.Node, each *huma.Schema) (json.RawMessage, error) {
	items := n.Content
	switch key := lastKey(field); {
	case n.Kind != yaml.SequenceNode && each.Type == huma.TypeObject:
		return nil, problem(n, "%s must be a list; start each entry with a dash", key)
	case n.Kind != yaml.SequenceNode:
		items = []*yaml.Node{n}
	case len(items) == 0 && key == "endpoints":
		return nil, problem(n, "%s is empty, which would mean all of them; name some, or leave the key out", key)
	}
	var values [][]byte
	for i, item := range items {
		path := fmt.Sprintf("%s[%d]", field, i)
		d.lines[path] = item.Line
		if value := d.value(path, item, each); value != nil {
			values = append(values, value)
		} else if each.Type == huma.TypeObject {
			values = append(values, []byte("{}")) // the others keep their numbers
		}
	}
	return enclosed("[", values, "]"), nil
}

func enclosed(open string, parts [][]byte, end string) json.RawMessage {
	return json.RawMessage(open + string(bytes.Join(parts, []byte(","))) + end)
}
