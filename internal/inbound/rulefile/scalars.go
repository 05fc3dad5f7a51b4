package rulefile

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"go.yaml.in/yaml/v3"
)

// truths holds the words that are true or false in YAML 1.1. Only two are in 1.2.
var truths = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func lastKey(field string) string { return field[strings.LastIndex(field, ".")+1:] }

// scalar takes text as it is written, so that 0123 and 1.10 stay what they are.
func scalar(field string, n *yaml.Node, s *huma.Schema) (json.RawMessage, error) {
	key := lastKey(field)
	truth, isTruth := truths[strings.ToLower(n.Value)]
	isExpr := key == "expr" || strings.HasSuffix(field, ".extract."+key)
	isProse := !isExpr && (key == "name" || key == "title")
	var err error
	switch {
	case s.Type == huma.TypeBoolean && !isTruth:
		err = problem(n, "%s must be true or false", key)
	case s.Type == huma.TypeBoolean:
		return json.RawMessage(strconv.FormatBool(truth)), nil
	case s.Type != huma.TypeString && n.Kind != yaml.ScalarNode:
		err = problem(n, "%s must be a number", key)
	case n.Kind != yaml.ScalarNode:
		err = problem(n, "%s must be text; put it in quotes if it starts with a bracket", key)
	case strings.TrimSpace(n.Value) == "" && key != "name" && !s.Nullable:
		err = problem(n, "%s is empty; give it a value, or leave the key out", key)
	case s.Type == huma.TypeNumber && n.Style == 0 && grouped.MatchString(n.Value):
		err = problem(n, "%s may have thousands or a fraction; write it with no dot", n.Value)
	case s.Type != huma.TypeString && jsonNumber.MatchString(n.Value):
		return json.RawMessage(n.Value), nil // the server reads any other spelling, such as $20
	case isExpr:
		err = checkExpr(n)
	case isProse:
		err = checkUncut(n)
	}
	return json.RawMessage(quoted(n.Value)), err
}

// grouped is a thousand in much of Europe, and one elsewhere.
var grouped = regexp.MustCompile(`^[1-9]\d{0,2}\.000$`)

var gluedComment = regexp.MustCompile(`^#[^\s#]`)

// checkUncut takes "fix #12" for text that was cut, and "fix # why" for a comment.
func checkUncut(n *yaml.Node) error {
	if n.Style == 0 && gluedComment.MatchString(n.LineComment) {
		return problem(n, "YAML ends this text at \" #\"; put it in quotes, or add a space after the # if that starts a comment")
	}
	return nil
}

// jqString also matches one that is never closed, and then its group is empty.
var jqString = regexp.MustCompile(`"(?:[^"\\]|\\.)*("?)`)

func checkExpr(n *yaml.Node) error {
	const fix = `put the expr on lines of its own, under "expr: |"`
	// Outside a string, a # starts a comment for jq as well.
	if found := jqString.FindAllStringSubmatch(n.Value, -1); n.Style == 0 && n.LineComment != "" && found != nil && found[len(found)-1][1] == "" {
		return problem(n, "YAML ends this expr at \" #\"; %s", fix)
	}
	if n.Style&(yaml.FoldedStyle|yaml.SingleQuotedStyle) != 0 && strings.Contains(jqString.ReplaceAllString(n.Value, ""), "#") {
		return problem(n, "YAML joins the lines of this expr, so its # comment would take in all that follows; %s", fix)
	}
	return nil
}
