package interop

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/inbound/brief"
	"github.com/switchboard/switchboard/internal/inbound/source"
)

// These are numbers, since GitLab names an author by nothing else.
const listed, stranger = "1", "2"

// notText matches the members that the vendor's code fills with an id, a link, a
// time or one of a few fixed words.
var notText = regexp.MustCompile(`((^|_)(ids?|urls?|sha|at|date|ts|type|state|status|uuid|href|color|time|timestamp|action)|Ids?|Url|At|Type)(\.#)?$|^(thumb|image)_`)

// The format of the files is in testdata/authors/README.md.
func TestEveryTextHasADecidedAuthor(t *testing.T) {
	for _, vendor := range vendors {
		t.Run(vendor.source, func(t *testing.T) {
			reader, _ := source.Lookup(vendor.source)
			trust, err := reader.WithTrusted(nil, []string{listed})
			if err != nil {
				t.Fatal(err)
			}
			w := walk{
				t: t, types: vendor.types(t), reader: reader, trust: trust,
				decisions: readLines(t, vendor.source+".txt"), reviewed: readLines(t, vendor.source+".members"),
				unreviewed: map[string][]string{}, used: map[string]bool{}, proved: map[string]int{},
			}
			w.visit([]string{payloadType}, "", decision{given: []setting{{vendor.sender, listed}}})
			for _, name := range slices.Sorted(maps.Keys(w.unreviewed)) {
				t.Errorf("decide who writes these, then add them to %s.members:\n%s: %s", vendor.source, name, strings.Join(w.unreviewed[name], " "))
			}
			for where := range w.decisions {
				if !w.used[where] {
					t.Errorf("the vendor has no %s", where)
				}
			}
			t.Logf("places by decision: %v", w.proved)
		})
	}
}

// readLines returns the words after each line's colon, by each word before it.
func readLines(t *testing.T, name string) map[string][]string {
	content, err := os.ReadFile("testdata/authors/" + name)
	if err != nil {
		t.Fatal(err)
	}
	lines := map[string][]string{}
	for line := range strings.Lines(string(content)) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		keys, words, _ := strings.Cut(line, ":")
		for key := range strings.FieldsSeq(keys) {
			lines[key] = strings.Fields(words)
		}
	}
	return lines
}

type setting struct{ path, value string }

type decision struct {
	kind, author string
	// given is what a payload must hold besides the text, such as the authors of
	// the objects around it.
	given []setting
}

// then returns the decision that words make, inside d. Their paths start at object.
func (d decision) then(words []string, object string) decision {
	next := decision{kind: words[0], given: slices.Clone(d.given)}
	for _, word := range words[1:] {
		path, value, isSetting := strings.Cut(word, "=")
		path, fromRoot := strings.CutPrefix(path, "/")
		if !fromRoot {
			path = object + path
		}
		if !isSetting {
			next.author, value = path, listed
		}
		next.given = append(next.given, setting{path, value})
	}
	return next
}

type walk struct {
	t      *testing.T
	types  vendorTypes
	reader *source.Source
	trust  *source.TrustedActors

	decisions, reviewed, unreviewed map[string][]string
	used                            map[string]bool
	proved                          map[string]int
}

// visit goes through the members of the last of the types, which stands at prefix.
func (w *walk) visit(types []string, prefix string, outer decision) {
	holder := types[len(types)-1]
	for _, m := range w.types[holder] {
		if m.of == noText || m.of == "" && notText.MatchString(m.name) || slices.Contains(types, m.of) {
			continue
		}
		name := strings.ReplaceAll(strings.TrimSpace(m.name), ".#", "")
		if !slices.Contains(w.reviewed[holder], name) && !slices.Contains(w.unreviewed[holder], name) {
			w.unreviewed[holder] = append(w.unreviewed[holder], name)
		}
		path, object, d := prefix+m.name, prefix, outer
		if m.of != "" {
			object = path + "."
		}
		// A member with several types can have a decision for each.
		for _, where := range []string{path + "(" + m.of + ")", path, holder + "." + name, m.of} {
			if words := w.decisions[where]; words != nil && outer.kind != "held" {
				d, w.used[where] = outer.then(words, object), true
				break
			}
		}
		switch {
		case d.kind == "unsent":
		case m.of != "":
			w.visit(append(types, m.of), object, d)
		default:
			w.prove(path, d)
		}
	}
}

// prove sends text at path alone. The text is a listed name, since some members
// hold one.
func (w *walk) prove(path string, d decision) {
	w.proved[d.kind]++
	own := append([]setting{{path, listed}}, d.given...)
	body := payloadOf(own)
	if d.kind == "unchecked" && !strings.HasSuffix(path, ".conclusion") && !strings.HasSuffix(path, ".app.slug") { // these two are the vendor's words
		kept, _ := w.reader.Brief.Of(body, brief.MaxSize)
		if gjson.GetBytes(kept, strings.ReplaceAll(path, "#", "0")).Exists() {
			w.t.Errorf("%s is not checked, and is in the brief", path)
		}
	}
	allowed := w.trust.Allows(w.reader.Describe(nil, body))
	switch d.kind {
	case "held":
		if allowed {
			w.t.Errorf("%s is not held: %s", path, body)
		}
		return
	case "by", "sender", "config", "profile", "vendor", "unchecked":
	default:
		w.t.Errorf("%s has no decided author", path)
		return
	}
	if !allowed {
		w.t.Errorf("%s is held though everyone is listed: %s", path, body)
	}
	switch d.kind {
	case "by":
		body = payloadOf(append(own, setting{d.author, stranger}))
	case "sender":
		body = []byte(strings.ReplaceAll(string(body), `"`+listed+`"`, `"`+stranger+`"`))
	default:
		return
	}
	if names, _ := w.trust.Strangers(w.reader.Describe(nil, body)); len(names) != 1 {
		w.t.Errorf("the stranger who wrote %s is not found: %s", path, body)
	}
}

func payloadOf(settings []setting) []byte {
	var payload any
	for _, s := range settings {
		payload = put(payload, strings.Split(s.path, "."), s.value)
	}
	body, _ := json.Marshal(payload)
	return body
}

// put returns into with value at path. A list has one item.
func put(into any, path []string, value string) any {
	switch {
	case len(path) == 0:
		return value
	case path[0] == "#":
		list, _ := into.([]any)
		return []any{put(append(list, nil)[0], path[1:], value)}
	}
	object, isObject := into.(map[string]any)
	if !isObject {
		object = map[string]any{}
	}
	object[path[0]] = put(object[path[0]], path[1:], value)
	return object
}
