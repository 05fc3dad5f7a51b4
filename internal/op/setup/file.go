package setup

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/inbound/rulefile"
)

// Reference says where a secret is. It has one of the two.
type Reference struct {
	Env  string `json:"env,omitempty" doc:"The environment variable that holds it."`
	File string `json:"file,omitempty" doc:"The file that holds it, beneath this file's folder."`
}

func (r Reference) String() string {
	if r.Env != "" {
		return "the variable " + r.Env
	}
	return "the file " + r.File
}

// Secret is what a reference stands for. Only the caller can look that up.
type Secret struct {
	Reference
	Value   string `json:"value,omitempty" writeOnly:"true"`
	Missing string `json:"missing,omitempty" maxLength:"300" doc:"In place of value: why there is none, to be listed with the file's other mistakes."`
}

// Mistake is what is wrong at one place in a file.
type Mistake = rulefile.Mistake

// file is what a person wants.
type file struct {
	rulefile.Document
	things
}

// Outline lists the secrets that a file names, and those of its things that are shown when they are new.
func Outline(text string) (all []Reference, shown []Named) {
	for _, t := range readFile(text).list {
		if t.kind.mint != "" {
			shown = append(shown, named(t))
		}
		for _, s := range t.secrets {
			if s.from != (Reference{}) && !slices.Contains(all, s.from) {
				all = append(all, s.from)
			}
		}
	}
	return all, shown
}

// readFile leaves out what it lists as a mistake, so that the rest can still be checked.
func readFile(text string) *file {
	f := &file{Document: rulefile.Decode(text, fileSchema().whole)}
	f.readAll(atTop, nil, "", gjson.ParseBytes(f.JSON))
	return f
}

func (f *file) readAll(kinds []*kind, on *thing, prefix string, parent gjson.Result) {
	for _, k := range kinds {
		for name, body := range parent.Get(k.plural()).ForEach {
			t := &thing{kind: k, name: strings.TrimSpace(name.Str), on: on, path: prefix + k.plural() + "." + name.Str, fields: fields{}, secrets: map[string]secretValue{}}
			if twin := f.like(t); twin != nil {
				f.Note(t.path, "%s is also on line %d; names are the same in any letter case", t.name, f.Line(twin.path))
				continue
			}
			if t.name == "" {
				f.Note(t.path, "this %s has no name", k.name)
				continue
			}
			for _, field := range k.fields() {
				if value := body.Get(field); value.Exists() {
					t.fields[field] = canonical(value.Raw)
					f.takeSecrets(t, field, k.schema().Properties[field], value)
				}
			}
			f.add(t)
			if k == endpoints {
				f.readAll(onEndpoint, t, t.path+".", body)
			}
		}
	}
}

// takeSecrets moves the references at and below a path from t's fields to its secrets.
func (f *file) takeSecrets(t *thing, path string, s *huma.Schema, v gjson.Result) {
	switch {
	case s.AnyOf != nil && !v.IsObject():
		t.secrets[path] = secretValue{value: strings.TrimSpace(v.Str)}
	case s.AnyOf != nil || s.WriteOnly:
		var from Reference
		_ = json.Unmarshal([]byte(v.Raw), &from) // the reader has checked its shape
		put(t.fields, path, nil)
		if from = (Reference{strings.TrimSpace(from.Env), strings.TrimSpace(from.File)}); (from.Env == "") != (from.File == "") {
			t.secrets[path] = secretValue{from: from}
		} else if !f.Faulted(t.path + "." + path) {
			f.Note(t.path+"."+path, "give either env or file")
		}
	case s.Properties != nil:
		for name, member := range v.ForEach {
			f.takeSecrets(t, path+"."+name.Str, s.Properties[name.Str], member)
		}
	}
}

// fill gives each reference its value.
func (f *file) fill(given []Secret) {
	for _, t := range f.list {
		for path, s := range t.secrets {
			if s.from == (Reference{}) {
				continue
			}
			var found Secret
			if i := slices.IndexFunc(given, func(g Secret) bool { return g.Reference == s.from }); i >= 0 {
				found = given[i]
			}
			if t.secrets[path] = (secretValue{s.from, found.Value}); found.Value == "" {
				f.Note(t.path+"."+path, "%s %s; a stored secret is kept if you leave the key out", s.from, cmp.Or(found.Missing, "is not among the call's secrets"))
				delete(t.secrets, path)
			}
		}
	}
}
