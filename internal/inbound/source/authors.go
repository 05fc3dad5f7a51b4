package source

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// credit says who wrote the text at some places in a payload. Each of its
// strings is a list of paths, with spaces between them.
type credit struct {
	// at has the places. A # stands for each item of a list, and a ~ before a name
	// has findObject look for it, which spares a walk over a large object. A place
	// that is absent or empty needs no author.
	at string
	// text, if it is set, limits the credit to objects that fill one of these.
	text string
	// by has where the object names its author, and the first name counts. With
	// no name, the author is unknown.
	by string
	// ifNamed leaves text with no name to whoever answers for what holds it.
	ifNamed bool
	// when, if it is set, limits the credit further.
	when func(in setting, value gjson.Result) bool
}

// setting is what a credit's condition may know of the rest of the payload. A
// sender fills in what its own credits read.
type setting struct {
	kind, action, sender string
	// repo is the repository's full name.
	repo string
	// context is the name of a commit's status, and onBranch is set if a branch has that commit.
	context  string
	onBranch bool
}

// itself is the by of a value that is an author's name.
const itself = "@this"

// under returns credits for each of the places. An empty at is the place itself.
func under(places string, credits ...credit) []credit {
	credits = slices.Clone(credits)
	for i, c := range credits {
		credits[i].at = places
		if c.at != "" {
			credits[i].at = paths(places, c.at)
		}
	}
	return credits
}

// paths joins each of the outer paths to each of the inner ones.
func paths(outer, inner string) string {
	var joined []string
	for first := range strings.FieldsSeq(outer) {
		for rest := range strings.FieldsSeq(inner) {
			joined = append(joined, first+"."+rest)
		}
	}
	return strings.Join(joined, " ")
}

// authorTable holds a sender's credits as a tree of places, so that one walk
// finds them all and goes no deeper than the table does. Text that has no credit
// passes on the sender's word; interop/testdata/authors says why for each member.
type authorTable struct {
	credits []credit
	// names are the keys of inner, in the order in which the table gives them.
	names []string
	inner map[string]*authorTable
	// index is where this place stands among the names of the one around it.
	index int
}

func newAuthorTable(groups ...[]credit) *authorTable {
	root := &authorTable{}
	for _, c := range slices.Concat(groups...) {
		for path := range strings.FieldsSeq(c.at) {
			place := root
			for name := range strings.SplitSeq(path, ".") {
				if place.inner == nil {
					place.inner = map[string]*authorTable{}
				}
				if place.inner[name] == nil {
					place.inner[name], place.names = &authorTable{index: len(place.names)}, append(place.names, name)
				}
				place = place.inner[name]
			}
			place.credits = append(place.credits, c)
		}
	}
	return root
}

// read walks over payload once, and keeps the members that the table needs and
// those that are named.
func (t *authorTable) read(payload string, names ...string) members {
	return membersOf(payload, append(names, t.names...)...)
}

// eachAuthor calls add for the author of each text in the payload.
func (t *authorTable) eachAuthor(payload members, in setting, add func(author string)) {
	for _, name := range t.names {
		t.inner[name].walk(in, payload[name], add)
	}
}

func (t *authorTable) walk(in setting, value gjson.Result, add func(author string)) {
	if !filled(value) {
		return
	}
	for _, c := range t.credits {
		if !c.covers(in, value) {
			continue
		}
		if author := c.author(value); author != unknownAuthor || !c.ifNamed {
			add(author)
		}
	}
	if value.Type != gjson.JSON {
		return
	}
	mustWalk := false
	for _, name := range t.names {
		if key, search := strings.CutPrefix(name, "~"); search {
			t.inner[name].walk(in, findObject(value.Raw, key), add)
		} else {
			mustWalk = true
		}
	}
	if !mustWalk {
		return
	}
	isList := value.IsArray()
	value.ForEach(func(key, item gjson.Result) bool {
		if isList {
			key.Str = "#"
		}
		if place := t.inner[key.Str]; place != nil {
			place.walk(in, item, add)
		}
		return true
	})
}

func (c credit) covers(in setting, value gjson.Result) bool {
	// Senders reuse a name such as comment for a string that is the sender's own.
	needsObject := c.text != "" || c.by != "" && c.by != itself
	if needsObject && !value.IsObject() || c.when != nil && !c.when(in, value) {
		return false
	}
	for path := range strings.FieldsSeq(c.text) {
		if filled(value.Get(path)) {
			return true
		}
	}
	return c.text == ""
}

func (c credit) author(value gjson.Result) string {
	for path := range strings.FieldsSeq(c.by) {
		if name := scalar(value.Get(path)); name != "" {
			return name
		}
	}
	return unknownAuthor
}

// filled reports whether value is a string, an object or a list, and not empty.
func filled(value gjson.Result) bool {
	if value.Type == gjson.JSON {
		return strings.TrimLeft(value.Raw, "{}[]"+space) != ""
	}
	return value.Str != ""
}
