package board_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestATodosPageHasTheBriefThatAModelGets(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		o := bed.Start().Owner()
		b, e := o.AsGuest(), o.Vend()
		// The page has only the start of this payload, so the last member is from the brief.
		large := e.Push(J{"payload": J{"a": strings.Repeat("x", 100_000), "z": "<b>last\u202e"}})
		page := b.Get("/todos/"+large).Displays(http.StatusOK, "<h2>Brief</h2>", "…[cut]", "&lt;b&gt;last⟦")
		lacks(t, page, "<b>last", "\u202e")
		lacks(t, b.Get("/todos/"+e.Push(J{"payload": nil})).OK(), "<h2>Brief</h2>")
	})
}
