package rulefile

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/switchboard/switchboard/internal/platform/text"
)

var (
	// plainNumber is a number that nobody would write if they meant text.
	plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.(0|\d*[1-9]))?$`)
	jsonNumber  = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
)

// readOpen takes any JSON. It goes from text to text, so that no number passes through a float.
func readOpen(field string, n *yaml.Node) (json.RawMessage, error) {
	if field == "params" && n.Kind != yaml.MappingNode {
		return nil, problem(n, `params must hold keys with values, as in "key: value"`)
	}
	for key := range pairs(n) {
		if field == "params" && key.Style == 0 && emptied[key.Value] != "" {
			return nil, problem(key, "%s is indented under params; move it to the margin, or put it in quotes if it is a param", key.Value)
		}
	}
	var out bytes.Buffer
	err := writeJSON(&out, n)
	return out.Bytes(), err
}

func writeJSON(out *bytes.Buffer, n *yaml.Node) error {
	if n.Kind == yaml.ScalarNode {
		value, err := scalarJSON(n)
		out.WriteString(value)
		return err
	}
	brackets, step := "[]", 1
	if n.Kind == yaml.MappingNode {
		brackets, step = "{}", 2
	}
	out.WriteByte(brackets[0])
	for i := 0; i < len(n.Content); i += step {
		if i > 0 {
			out.WriteByte(',')
		}
		if n.Kind == yaml.MappingNode {
			out.WriteString(quoted(n.Content[i].Value) + ":")
		}
		if err := writeJSON(out, n.Content[i+step-1]); err != nil {
			return err
		}
	}
	out.WriteByte(brackets[1])
	return nil
}

func scalarJSON(n *yaml.Node) (string, error) {
	truth, isTruth := truths[strings.ToLower(n.Value)]
	plain, tagged := n.Style == 0, n.Style&yaml.TaggedStyle != 0
	numeric := n.Tag == "!!int" || n.Tag == "!!float"
	switch {
	case isNull(n) && n.Value == "":
		return "", problem(n, `a key has no value; give it one, such as [], "" or null. Text that starts with # needs quotes`)
	case isNull(n):
		return "null", nil
	case n.Tag == "!!bool" && isTruth:
		return strconv.FormatBool(truth), nil
	case plain && isTruth:
		return "", problem(n, "%s may be text or a truth value; write %[1]q or %t", n.Value, truth)
	case plain && plainNumber.MatchString(n.Value), tagged && numeric && jsonNumber.MatchString(n.Value):
		return n.Value, nil
	case plain && strings.IndexAny(n.Value, "“‘„") == 0:
		return "", problem(n, `curly quotes would be part of the text; use " in their place, or around them`)
	case numeric, plain && jsonNumber.MatchString(n.Value):
		return "", problem(n, "%.64s may be text or a number; write %q for text, or the number in plain digits with no spare zeros", n.Value, text.Line(n.Value, 64))
	}
	// JSON has no dates, so one stays as it was written.
	return quoted(n.Value), checkUncut(n)
}

func quoted(s string) string {
	line, _ := text.JSONLine(s) // a string always encodes
	return strings.TrimSpace(string(line))
}
