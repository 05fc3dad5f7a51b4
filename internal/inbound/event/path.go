package event

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
)

const (
	// maxPathSteps bounds the work, since each step of a path reads its value anew.
	maxPathSteps = 16
	// namesShown is how many members a refusal offers in place of a missing one.
	namesShown = 40
)

var bracketed = regexp.MustCompile(`\[(\d+)\]`)

// At returns the value at a path in a JSON payload, as it was sent. The path has
// dots between members' names and items' numbers. It may also be written as in a
// rule, .payload.commits[0].id, unless the payload has a member named payload.
func At(payload []byte, path string) ([]byte, error) {
	payload = bytes.TrimPrefix(payload, []byte("\uFEFF"))
	found, err := follow(payload, path)
	tidied := strings.TrimPrefix(bracketed.ReplaceAllString(path, ".$1"), ".")
	if err != nil && tidied != path {
		found, err = follow(payload, tidied)
	}
	if rest, asInRule := strings.CutPrefix(tidied, "payload."); err != nil && asInRule {
		if own, _ := follow(payload, "payload"); own == nil { // an error says only that there is none
			return follow(payload, rest)
		}
	}
	return found, err
}

func follow(value []byte, path string) ([]byte, error) {
	if path == "" {
		return value, nil
	}
	where, rest := "the payload", path
	for range maxPathSteps {
		next, name, has, err := step(value, rest)
		switch {
		case err != nil:
			return nil, fault.Invalid("path", "the payload is not JSON; leave path out to read it")
		case next == nil:
			return nil, fault.Invalid("path", "%s has no %q; it %s", where, text.Line(rest, 100), has)
		case name == rest:
			return next, nil
		}
		value, rest = next, rest[len(name)+1:]
		where = text.Line(path[:len(path)-len(rest)-1], 100)
	}
	return nil, fault.Invalid("path", "may have at most %d steps", maxPathSteps)
}

// step finds the member or the item that path starts with, and says what value has.
// A name may hold dots, so the longest counts. Of equal names the last does, as in rules.
func step(value []byte, path string) (found []byte, name, has string, err error) {
	d := jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	kind := d.PeekKind()
	if kind != '{' && kind != '[' {
		return nil, "", "is neither an object nor a list", d.SkipValue()
	}
	var key, raw []byte
	var names []string
	count := 0
	for _, err = d.ReadToken(); err == nil && d.PeekKind() != '}' && d.PeekKind() != ']'; count++ {
		if kind == '[' {
			key = strconv.AppendInt(key[:0], int64(count), 10)
		} else if raw, err = d.ReadValue(); err != nil {
			break
		} else {
			// A name that is cut here is still longer than any path, however it is escaped.
			key, _ = jsontext.AppendUnquote(key[:0], raw[:min(len(raw), 6*len(path)+1000)])
		}
		raw, err = d.ReadValue()
		rest, starts := strings.CutPrefix(path, text.View(key))
		if err == nil && starts && (rest == "" || rest[0] == '.') && len(key) >= len(name) {
			end := int(d.InputOffset())
			found, name = value[end-len(raw):end], path[:len(key)]
		}
		if kind == '{' && count < namesShown {
			names = append(names, text.Line(text.View(key), 40))
		}
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	switch {
	case count == 0:
		has = "is empty"
	case kind == '[':
		has = "is a list, numbered from 0 to " + strconv.Itoa(count-1)
	case count > namesShown:
		has = "has " + strings.Join(names, ", ") + " and " + strconv.Itoa(count-namesShown) + " more"
	default:
		has = "has " + strings.Join(names, ", ")
	}
	return found, name, has, err
}
