package board_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestAFailureShowsItsLastLinesAndItsCost(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		s := bed.Start()
		o := s.Owner()
		b, e := o.AsGuest(), o.Vend()
		b.Post("/do/change_endpoint", "endpoint", e.Slug, "max_cost_per_day", "$2.50")
		todo := "/todos/" + e.Push()
		run := func(output, verb string, report J) {
			report["lease_token"] = o.Do("POST "+todo+"/claim", nil).OK().Str("lease_token")
			o.Do("POST "+todo+"/log", J{"lease_token": report["lease_token"], "data": []byte(output), "last": true}).OK()
			o.Do("POST "+todo+"/"+verb, report).OK()
		}
		run("not now\n", "release", J{})
		run("the start\n"+strings.Repeat("filler\n", 200)+"\x1b[31m<b>broke</b>\n", "fail", J{"usage": J{"cost_usd": 3, "input_tokens": 5}})

		page := b.Get(todo).Displays(http.StatusOK, "<li>filler</li><li>&lt;b&gt;broke&lt;/b&gt;</li>", "Earlier lines", "$3.00, and unknown for 1 attempt", "5 in, 0 out", todo[1:]+"/log/1", todo[1:]+"/log/2")
		lacks(t, page, "the start", "not now", "<b>broke", "\x1b")
		if log := b.Get(todo + "/log/1").OK(); log.Raw != "not now\n" || !strings.HasPrefix(log.Header.Get("Content-Type"), "text/plain") {
			t.Errorf("the first log is %q, as %s", log.Raw, log.Header.Get("Content-Type"))
		}
		b.Get(todo+"/log/2").Displays(http.StatusOK, "the start", "\n<b>broke</b>\n")
		b.Get(todo + "/log/3").Displays(http.StatusNotFound)
		s.Owner().AsGuest().Get(todo + "/log/1").Displays(http.StatusNotFound)

		b.Get("/").Displays(http.StatusOK, "is at its daily budget", "$3.00", "of $2.50 a day")
		b.Get("/endpoints/"+e.Slug).Displays(http.StatusOK, "At budget", "$2.50 a day", `value="2.5"`)
		b.Post("/do/change_endpoint", "endpoint", e.Slug, "max_cost_per_day", "")
		o.Do("GET /endpoints/"+e.Slug, nil).Has(J{"max_cost_per_day": nil, "over_budget": nil})
	})
}
