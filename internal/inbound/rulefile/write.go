package rulefile

import (
	"bytes"
	"encoding/json"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// Whole returns the change that makes r all there is: what r leaves out is cleared.
func Whole(r routing.Rules) routing.Rules {
	return routing.Rules{Rules: []routing.Rule{}, Default: &routing.Action{}, Params: []byte("{}")}.With(r)
}

// Write returns YAML that Read takes back. It has all three keys, so that it
// also undoes what was set since. Any character that is not printable is within
// double quotes, where a \u escape may take its place.
func Write(r routing.Rules) ([]byte, error) {
	doc, err := json.Marshal(Whole(r))
	if err != nil {
		return nil, err
	}
	return Encode(doc)
}

// Encode returns a JSON object as YAML that Decode takes back.
func Encode(doc json.RawMessage) ([]byte, error) {
	root := nodesOf(string(doc))
	restyle(root)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return out.Bytes(), err
}

func unprintable(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }

var plainText = text.Pattern(`^\pL([\pL\d_./ -]*[\pL\d])?$`)

// restyle takes off the quotes and tags that reading does not need.
func restyle(n *yaml.Node) {
	for _, child := range n.Content {
		restyle(child)
	}
	for key, value := range pairs(n) {
		if key.Value == "expr" && value.Tag == "!!str" && !strings.ContainsFunc(value.Value, unprintable) && value.Value == strings.TrimSpace(value.Value) {
			value.Style = yaml.LiteralStyle // nothing that is typed into it later needs quotes
		}
		for param := range pairs(value) {
			if key.Value == "params" && emptied[param.Value] != "" {
				param.Style = yaml.DoubleQuotedStyle
			}
		}
	}
	_, isTruth := truths[strings.ToLower(n.Value)]
	switch {
	case n.Tag == "!!str" && plainText().MatchString(n.Value) && !isTruth:
		n.Style = 0 // the encoder still quotes null
	case n.Tag == "!!bool", isNull(n), n.Tag == "!!float" && plainNumber.MatchString(n.Value):
		n.Style, n.Tag = 0, ""
	}
}
