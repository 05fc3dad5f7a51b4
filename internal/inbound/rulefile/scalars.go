package rulefile

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// truths holds the words that are true or false in YAML 1.1. Only two are in 1.2.
var truths = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func lastKey(field string) string { return field[strings.LastIndex(field, ".")+1:] }

func flag(into *bool) reader {
	return func(field string, n *yaml.Node) error {
		truth, known := truths[strings.ToLower(n.Value)]
		if !known {
			return problem(n, "%s must be true or false", lastKey(field))
		}
		*into = truth
		return nil
	}
}

// word takes text as it is written, so that 0123 and 1.10 stay what they are.
func word(into *string) reader {
	return func(field string, n *yaml.Node) error {
		*into = n.Value
		switch {
		case n.Kind != yaml.ScalarNode:
			return problem(n, "%s must be text; put it in quotes if it starts with a bracket", lastKey(field))
		case isNull(n) || strings.TrimSpace(n.Value) == "":
			return problem(n, "%s is empty; give it a value, or leave the key out", lastKey(field))
		}
		return nil
	}
}

func words(into *[]string) reader {
	return func(field string, n *yaml.Node) error {
		items := n.Content
		if n.Kind != yaml.SequenceNode {
			items = []*yaml.Node{n}
		} else if len(items) == 0 {
			return problem(n, "%s is empty, which would mean all of them; name some, or leave the key out", lastKey(field))
		}
		*into = make([]string, len(items))
		for i, item := range items {
			if err := word(&(*into)[i])(field, item); err != nil {
				return err
			}
		}
		return nil
	}
}

// prose is text that may be empty, or have been meant to hold a #.
func prose(into *string) reader {
	return func(field string, n *yaml.Node) error {
		if n.Tag == "!!str" && n.Value == "" {
			return nil
		}
		if err := word(into)(field, n); err != nil {
			return err
		}
		return checkUncut(n)
	}
}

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

func expr(into *string) reader {
	return func(field string, n *yaml.Node) error {
		if err := word(into)(field, n); err != nil {
			return err
		}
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
}
