package rulefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// The server takes far less than any of these. They stop an alias that holds itself,
	// doubles at each level or repeats a long text.
	maxDepth  = 200
	maxValues = 200_000
	// maxBytes counts each value with the keys above it, since a Document keeps its path.
	maxBytes = 8 << 20
)

var (
	errEmpty = errors.New("the file is empty; if that is meant, write {}")

	// startsAsJSON picks the strict parser. YAML lacks some of JSON's escapes, and
	// would take a misspelt value for text.
	startsAsJSON = regexp.MustCompile(`^\s*[\[{][\s\[{]*"`)
	// lineBreak is what YAML counts as one.
	lineBreak = regexp.MustCompile("\r\n|[\r\n\u0085\u2028\u2029]")
)

// parse returns the file's one document, with no aliases, no << and no repeated keys.
func parse(text string) (root *yaml.Node, err error) {
	c := checker{banged: map[int][]rune{}}
	if startsAsJSON.MatchString(text) {
		root, err = parseJSON(text)
	} else {
		root, err = parseYAML(text)
		for i, line := range lineBreak.Split(text, -1) {
			if strings.Contains(line, "!") {
				c.banged[i+1] = []rune(line)
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return root, c.check(root, 0, 0)
}

func parseYAML(text string) (root *yaml.Node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errEmpty
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, explain(text, err)
		case isNull(doc.Content[0]): // a stray ---
		case root != nil:
			return nil, problem(&doc, "a second document starts here; remove the --- and keep it all in one")
		default:
			root = doc.Content[0]
		}
	}
}

// slips are causes that the parser's own messages do not name.
var slips = []struct {
	line *regexp.Regexp
	fix  string
}{
	{regexp.MustCompile("^```"), "remove the ``` lines around the text"},
	{regexp.MustCompile(`^\s*/[/*]`), "JSON has no comments, and YAML's start with #"},
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`^[ -]*(\w+:)?\x{A0}`), "it has a no-break space, as from a web page; type a plain one"},
}

func explain(text string, err error) error {
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	for i, line := range lineBreak.Split(text, -1) {
		for _, slip := range slips {
			if slip.line.MatchString(line) {
				return fmt.Errorf("line %d: %s (%s)", i+1, slip.fix, cause)
			}
		}
	}
	return fmt.Errorf(`%s; check the indentation there and just below. An expr that holds ": " `+
		`or starts with a quote or a bracket goes on a line of its own, under "expr: |"`, cause)
}

func parseJSON(text string) (*yaml.Node, error) {
	var valid json.RawMessage
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), &valid)); bad {
		return nil, fmt.Errorf("line %d: is not JSON (%w); correct it, or write YAML, which has comments",
			1+strings.Count(text[:max(syntax.Offset-1, 0)], "\n"), syntax)
	}
	return nodesOf(text), nil
}

// nodesOf takes valid JSON. Its scalars are quoted or tagged, so none is read a second way.
func nodesOf(doc string) *yaml.Node {
	decoder := json.NewDecoder(strings.NewReader(doc))
	decoder.UseNumber()
	open := []*yaml.Node{{}}
	for line, counted := 1, int64(0); ; {
		token, err := decoder.Token()
		if err != nil {
			return open[0].Content[0]
		}
		line += strings.Count(doc[counted:decoder.InputOffset()], "\n")
		counted = decoder.InputOffset()
		n := &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.TaggedStyle, Value: fmt.Sprint(token), Line: line}
		parent := open[len(open)-1]
		switch token := token.(type) {
		case string:
			n.Tag, n.Style = "!!str", yaml.DoubleQuotedStyle
		case json.Number:
			n.Tag = "!!float"
		case bool:
			n.Tag = "!!bool"
		case nil:
			n.Tag, n.Value = "!!null", "null"
		case json.Delim:
			if token == '}' || token == ']' {
				open = open[:len(open)-1]
				continue
			}
			n = &yaml.Node{Kind: yaml.SequenceNode, Line: line}
			if token == '{' {
				n.Kind = yaml.MappingNode
			}
			open = append(open, n)
		}
		parent.Content = append(parent.Content, n)
	}
}

// checker refuses what is wrong anywhere in a document.
type checker struct {
	// banged has the lines of YAML that hold a !, by their numbers.
	banged        map[int][]rune
	values, bytes int
}

func (c *checker) check(n *yaml.Node, depth, pathBytes int) error {
	if n.Kind == yaml.AliasNode {
		*n = *n.Alias
	}
	c.values++
	c.bytes += pathBytes + len(n.Value)
	if c.values > maxValues || c.bytes > maxBytes || depth > maxDepth {
		return problem(n, "the file is too large or too deeply nested, with its aliases written out")
	}
	if c.dropsBang(n) {
		return problem(n, "YAML takes a leading ! for a tag; put text in quotes, and negate an expr with \"| not\"")
	}
	for i, child := range n.Content {
		below := pathBytes
		if n.Kind == yaml.MappingNode && i%2 == 1 {
			below += len(n.Content[i-1].Value)
		}
		if err := c.check(child, depth+1, below); err != nil {
			return err
		}
	}
	seen := map[string]int{}
	for key := range pairs(n) {
		switch {
		case key.Kind != yaml.ScalarNode:
			return problem(key, "a key must be text; is a template's {{ }} left in the file?")
		case seen[key.Value] > 0:
			return problem(key, "%.64q is also on line %d; keep one, or add the dash that starts a new entry", key.Value, seen[key.Value])
		}
		seen[key.Value] = key.Line
	}
	if seen["<<"] > 0 {
		return merge(n, seen)
	}
	return nil
}

// merge puts the keys that << stands for in its place. The mapping's own, which
// are in seen, win over them, and those of an earlier alias over a later one's.
func merge(n *yaml.Node, seen map[string]int) error {
	var merged []*yaml.Node
	for key, value := range pairs(n) {
		if key.Tag != "!!merge" {
			merged = append(merged, key, value)
			continue
		}
		sources := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			sources = value.Content
		}
		for _, source := range sources {
			if source.Kind != yaml.MappingNode {
				return problem(key, "<< takes an alias of keys with values, as in \"<<: *name\", or a list of such")
			}
			for key, value := range pairs(source) {
				if seen[key.Value] == 0 {
					seen[key.Value], merged = key.Line, append(merged, key, value)
				}
			}
		}
	}
	n.Content = merged
	return nil
}

var typeTag = regexp.MustCompile(`^!!(str|int|float|bool|null|map|seq)$`)

// dropsBang has to look at the text, since the parser keeps no sign of a lone !.
func (c *checker) dropsBang(n *yaml.Node) bool {
	if n.Style&yaml.TaggedStyle != 0 {
		return !typeTag.MatchString(n.Tag)
	}
	line := c.banged[n.Line]
	return n.Kind == yaml.ScalarNode && line != nil && n.Column <= len(line) && line[n.Column-1] == '!'
}

// pairs gives a mapping's keys and values, and nothing for any other node.
func pairs(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}

func isNull(n *yaml.Node) bool { return n.Tag == "!!null" }
