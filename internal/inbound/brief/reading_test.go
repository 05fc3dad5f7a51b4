package brief

import (
	"reflect"
	"testing"
)

func TestABriefReadsAsTextWithTheReplyFirst(t *testing.T) {
	got := Read([]byte(`{"action":"created","issue":{"body":"One\r\ntwo","title":"Typo","number":12345678901234567891,"state":null},
		"comment":{"body":"Please fix","user":{"login":"octocat"}},"commits":[{"id":"abc"}]}`))
	want := Reading{
		Passages: []Field{{"Comment body", "Please fix", false}, {"Issue title", "Typo", true}, {"Issue body", "One\ntwo", false}},
		Facts: []Field{{"Action", "created", false}, {"Issue number", "12345678901234567891", false},
			{"Comment user login", "octocat", false}, {"Commits 0 id", "abc", false}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	if left := got.Under("Issue #1: Typo").Passages; len(left) != 2 || left[1].Label != "Issue body" {
		t.Errorf("under its title it has %+v", left)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{`plain text`, `{"a":[[[[[[[[[[1]]]]]]]]]]}`, `{"title":"a\nb","":{"":[null,""]}}`, ``} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		doc, _ := Unknown.Of(payload, MaxSize)
		r, size := Read(doc), 0
		for _, field := range append(r.Passages, r.Facts...) {
			if size += len(field.Text); field.Text == "" || len([]rune(field.Label)) > longestLabel {
				t.Errorf("%q gives %+v", doc, field)
			}
		}
		if size > 3*len(doc) {
			t.Errorf("%q reads as %d bytes", doc, size)
		}
	})
}
