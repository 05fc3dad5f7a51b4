package source

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

const space = " \t\r\n"

// eachMember walks once over the members of a JSON object. It neither validates
// nor recurses, so a broken body yields what comes before the damage and depth
// costs no stack.
func eachMember(payload string, visit func(key string, value gjson.Result)) {
	if firstByte(payload) != '{' {
		return
	}
	gjson.Parse(payload).ForEach(func(key, value gjson.Result) bool {
		visit(key.Str, value)
		return true
	})
}

// firstItem returns the first item of a JSON array, and counts them all.
func firstItem(payload string) (first gjson.Result, count int) {
	gjson.Parse(payload).ForEach(func(_, item gjson.Result) bool {
		if count++; count == 1 {
			first = item
		}
		return true
	})
	return first, count
}

// findObject returns the first object stored under key, at any depth. It is
// several times faster than a walk, and is for parts of a payload whose keys only
// the sender's own code writes. No text in a value can pass for a key: a quote in
// it is escaped, and no colon follows its end.
func findObject(raw, key string) gjson.Result {
	// Braces are far rarer than any letter of a key, so the search goes by them.
	for at := 1; at < len(raw); at++ {
		i := strings.IndexByte(raw[at:], '{')
		if i < 0 {
			break
		}
		at += i
		if raw[at-1] != ':' && raw[at-1] > ' ' {
			continue
		}
		before, isValue := strings.CutSuffix(strings.TrimSpace(raw[:at]), ":")
		if isValue && strings.HasSuffix(strings.TrimSpace(before), `"`+key+`"`) {
			return gjson.Parse(raw[at:])
		}
	}
	return gjson.Result{}
}

// firstByte returns the first byte that is not white space, or 0.
func firstByte(s string) byte {
	if rest := strings.TrimLeft(s, space); rest != "" {
		return rest[0]
	}
	return 0
}

// scalar returns a string's text or a number's digits as sent, and "" for any
// other value.
func scalar(value gjson.Result) string {
	if value.Type == gjson.Number {
		return value.Raw
	}
	return value.Str
}

// firstOf returns the first scalar that object has at one of the paths.
func firstOf(object gjson.Result, paths ...string) string {
	if !object.IsObject() {
		return ""
	}
	for _, path := range paths {
		if s := scalar(object.Get(path)); s != "" {
			return s
		}
	}
	return ""
}

// appendQuoted appends s, which is valid UTF-8, as a JSON string.
func appendQuoted(dst []byte, s string) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // it fails only for invalid UTF-8
	return dst
}

// members are some of the members of a JSON object, by name.
type members map[string]gjson.Result

// membersOf walks over payload once and keeps only the named members, so a body
// with millions of them costs no memory.
func membersOf(payload string, names ...string) members {
	m := members{}
	eachMember(payload, func(key string, value gjson.Result) {
		if slices.Contains(names, key) {
			m[key] = value
		}
	})
	return m
}

// get follows a path that starts with a member's name.
func (m members) get(path string) gjson.Result {
	name, rest, deeper := strings.Cut(path, ".")
	value := m[name]
	switch {
	case !deeper:
		return value
	case value.Type != gjson.JSON: // gjson would search inside a string
		return gjson.Result{}
	}
	return value.Get(rest)
}

// first returns the first scalar at one of the paths.
func (m members) first(paths ...string) string {
	for _, path := range paths {
		if s := scalar(m.get(path)); s != "" {
			return s
		}
	}
	return ""
}
