package web

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"slices"

	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// maxEach is a full page of a list.
const maxEach = 500

var errBadForm = fault.New(fault.InvalidArgument, "the form broke off, or is over 1 MiB; the CLI takes more")

// doOperation runs the operation in the path on a form's fields, which are named
// as the API names them. Fields that begin with an underscore are the board's:
//
//	_each  a field whose values each get a call of their own
//	_next  the page to go to, relative to the base; the default is back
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

func (v *visit) runForm(o *op.Op) ([]byte, error) {
	args, err := o.FormArgs(v.PostForm)
	if err != nil {
		return nil, err
	}
	return v.run(o, args)
}

// selected puts the oldest id first, as once and latest expect.
func (v *visit) selected(field string) ([]string, error) {
	values := slices.Compact(slices.Sorted(slices.Values(v.PostForm[field])))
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
