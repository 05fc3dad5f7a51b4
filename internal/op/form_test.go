package op

import (
	"net/url"
	"slices"
	"strings"
	"testing"
)

func TestAFormLosesNoValue(t *testing.T) {
	ops := Catalog(Parts{})
	for _, c := range []struct{ operation, form, field, want string }{
		{"vend_endpoint", "name=a&name=b", "name", ""},
		{"vend_endpoint", "name=a&name=+a", "name", `"a"`},
		{"vend_endpoint", "name=a&name=", "name", `"a"`},
		{"vend_endpoint", "shift=&shift=Mon", "shift", `"Mon"`},
		{"vend_endpoint", "queues=a,b&queues=c", "queues", `["a","b","c"]`},
		{"create_digest", "skip_when_quiet=false&skip_when_quiet=true", "skip_when_quiet", `"true"`},
		{"create_digest", "skip_when_quiet=true&skip_when_quiet=false", "skip_when_quiet", ""},
		{"create_webhook", `trusted_actors={"logins":["a"]}&trusted_actors.logins=b`, "trusted_actors", ""},
	} {
		form, _ := url.ParseQuery(c.form)
		args, err := ops[slices.IndexFunc(ops, func(o *Op) bool { return o.Name == c.operation })].FormArgs(form)
		if refused := err != nil && strings.Contains(err.Error(), c.field+": is given twice"); string(args[c.field]) != c.want || refused != (c.want == "") {
			t.Errorf("%s: got %s, %v", c.form, args[c.field], err)
		}
	}
}
