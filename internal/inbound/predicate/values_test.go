package predicate

import (
	"strings"
	"testing"
)

func TestValues(t *testing.T) {
	cases := []struct{ expr, text, fault string }{
		{`.payload.n`, "12345678901234567890123", ""},
		{`.payload.s | tonumber`, "", "number"},
		{`"\(.payload.s)#\(.query.q)"`, "a#1", ""},
		{`"\(.payload.s)#\(.payload.missing)"`, "", ""},
		{`"#\(.payload.missing)" // .headers.h`, "false", ""},
		{`.payload.list[]`, "x", ""},
		{`.payload.list`, "", "an array"},
		{`.payload.missing`, "", ""},
		{`.payload.s == "a"`, "", "true"},
	}
	var exprs []string
	for _, c := range cases {
		exprs = append(exprs, c.expr)
	}
	set, err := CompileValues(exprs)
	if err != nil {
		t.Fatal(err)
	}
	in := Input{Headers: []byte(`{"h":"false"}`), Query: []byte(`{"q":"1"}`), Payload: []byte(`{"n":12345678901234567890123,"s":"a","list":[null,"x","y"]}`)}
	for i, got := range set.Values(in, nil) {
		if c := cases[i]; got.Text != c.text || !strings.Contains(got.Fault, c.fault) || (got.Fault == "") != (c.fault == "") {
			t.Errorf("%s: got %+v", c.expr, got)
		}
	}
}
