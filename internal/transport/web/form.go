package web

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/schedule"
	"github.com/switchboard/switchboard/internal/platform/seen"
)

// maxEach is a full page of a list.
const maxEach = 500

// zonedFields hold times of day, which the API takes as UTC if they name no zone.
var zonedFields = []string{"schedule", "shift", "quiet_hours"}

var errBadForm = fault.New(fault.InvalidArgument, "the form broke off, or is over 1 MiB; the CLI takes more")

// doOperation runs the operation in the path on a form's fields, which are named
// as the API names them. Fields that begin with an underscore are the board's:
//
//	_each  a field whose values each get a call of their own
//	_next  the page to go to, relative to the base; the default is back
//	_seen  the marks of what the form showed; if one of its fields has changed since, nothing is saved
//	_zone  the person's time zone, for a schedule that names none
//
// If there is a template called result_<operation>, that is shown instead, with the result.
func doOperation(v *visit) error {
	o := v.board.ops[v.PathValue("operation")]
	if o == nil {
		return fault.Missing("operation")
	}
	if each := v.PostForm.Get("_each"); each != "" {
		if err := v.runEach(o, each); err != nil {
			return err
		}
		return v.moveOn()
	}
	result, err := v.runForm(o)
	if err != nil {
		return err
	}
	if v.board.templates()["result_"+o.Name] == nil {
		return v.moveOn()
	}
	out := reflect.New(o.Out).Interface()
	if err := json.Unmarshal(result, out); err != nil {
		return err
	}
	return v.show(http.StatusOK, page{Template: "result_" + o.Name, Title: "Done", Data: out})
}

func (v *visit) readForm(body io.ReadCloser) error {
	v.Body = body
	if v.ParseForm() != nil {
		return errBadForm
	}
	return nil
}

// readOpenForm reads a form that anyone can send. It holds no more than a name and a key.
func (v *visit) readOpenForm() error {
	const limit = 16 << 10
	return v.readForm(http.MaxBytesReader(v.w, v.Body, limit))
}

func (v *visit) runForm(o *op.Op) ([]byte, error) {
	for _, name := range zonedFields {
		for i, value := range v.PostForm[name] {
			v.PostForm[name][i] = schedule.WithZone(value, v.PostForm.Get("_zone"))
		}
	}
	args, err := o.FormArgs(v.PostForm)
	if err != nil {
		return nil, err
	}
	// A change to a field that the form leaves alone is not lost, and so is no conflict.
	// One that no form can set is marked because the form's question depends on it.
	marks := seen.Marks{}
	for pair := range strings.FieldsSeq(v.PostForm.Get("_seen")) {
		if name, mark, _ := strings.Cut(pair, "="); args[name] != nil || o.OwnerInput().Properties[name] == nil {
			marks[name] = mark
		}
	}
	return v.run(seen.Expect(v.Context(), marks), o, args)
}

// marks is the value of _seen, for a form that gives a thing's settings to an operation.
func (b *Board) marks(operation string, thing any) (string, error) {
	return marksOf(thing, slices.Sorted(maps.Keys(b.ops[operation].OwnerInput().Properties))...)
}

// marksOf is the value of _seen for some of a thing's fields.
func marksOf(thing any, names ...string) (string, error) {
	marks, err := seen.Mark(thing, names)
	for i, name := range names {
		names[i] += "=" + marks[name]
	}
	return strings.Join(names, " "), err
}

// selected puts the oldest id first, as once and latest expect.
func (v *visit) selected(field string) ([]string, error) {
	values := distinct(v.PostForm[field])
	if len(values) == 0 || len(values) > maxEach {
		return nil, fault.New(fault.InvalidArgument, "select from 1 to %d first", maxEach)
	}
	return values, nil
}

// runEach goes on past a refusal, so that one stale row does not stop the rest.
func (v *visit) runEach(o *op.Op, field string) error {
	values, err := v.selected(field)
	if err != nil {
		return err
	}
	var first *fault.Error
	refused := 0
	for _, value := range values {
		v.PostForm.Set(field, value)
		if _, err := v.runForm(o); err != nil {
			first, refused = cmp.Or(first, fault.Public(v.board.Log, o.Name, err)), refused+1
		}
	}
	switch {
	case refused == 0:
		return nil
	case len(values) == 1:
		return first
	}
	return fault.New(first.Code, "That worked for %d of the %d. The first refusal: %s", len(values)-refused, len(values), first.Message)
}

func (v *visit) moveOn() error {
	if v.PostForm.Has("_next") {
		return v.redirect(v.onBoard(v.Base()+v.PostForm.Get("_next"), v.Base()))
	}
	return v.redirect(v.Came())
}

// Came is the page that the form was sent from.
func (v *visit) Came() string {
	back, err := url.Parse(v.Referer())
	if err != nil {
		return v.Base()
	}
	return v.onBoard(back.RequestURI(), v.Base())
}
