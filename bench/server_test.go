package main

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

func TestARunFailsUnlessEveryDeliveryIsAccountedFor(t *testing.T) {
	b := bench{options: options{contenders: []contender{onSQLite}}, dir: t.TempDir()}
	if err := b.buildPrograms(t.Context()); err != nil {
		t.Fatal(err)
	}
	c := mustCorpus(t, events[0])
	for name, test := range map[string]struct {
		acknowledged   int
		worked, forged bool
		want           string
	}{
		"stored":     {acknowledged: 3},
		"lost":       {acknowledged: 4, want: "todos has 3 rows where TRUE, and what was acknowledged calls for 4"},
		"never done": {acknowledged: 3, worked: true, want: "has 0 rows where state = 'done'"},
		"refused":    {forged: true, want: "answered 401"},
	} {
		err := b.withServer(t.Context(), onSQLite, plan{corpus: c, endpoints: 1, worked: test.worked}, func(srv *server) (int, error) {
			if test.forged {
				srv.deliveries.tails = [][]byte{bytes.Replace(srv.deliveries.tails[0], []byte(`"ref"`), []byte(`"fer"`), 1)}
			}
			return test.acknowledged, srv.deliveries.burst(t.Context(), 0, 3)
		})
		if (err == nil) != (test.want == "") || !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}
