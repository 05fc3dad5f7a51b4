package op

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

// FuzzArgs takes input as far as an operation's function. It must be refused
// as invalid, or arrive clean; and what is clean must pass again as it is.
func FuzzArgs(f *testing.F) {
	ops := Catalog(Parts{})
	for i := range ops {
		for _, seed := range []string{
			``, `[]`, "\uFEFF{}", `{"id":" td_1\u0000 "}`, `{"id":1,"offset":1e30}`, `{"limit":"5","state":"DONE"}`,
			"{\"name\":\"\xff\",\"queues\":\"a\",\"verbs\":[],\"ttl\":60}", `{"id":"a","result":{"n":1234567890123456789},"retry":"false"}`,
			`{"webhook_id":"a","trusted_actors":{"logins":["A",7],"match":"","allow_all":null}}`, `{"title":"a","payload":[1e999]}`,
			`{"webhook_id":"a","trusted_actors":{"Logins":[" A\u0000"]}}`, `{"id":"a","lease_ttl_seconds":1e999}`,
		} {
			f.Add(uint8(i), []byte(seed))
		}
	}
	f.Fuzz(func(t *testing.T, pick uint8, data []byte) {
		o := ops[int(pick)%len(ops)]
		accept := func(data []byte) ([]byte, error) {
			args, err := ParseArgs(data)
			if err != nil {
				return nil, err
			}
			return args.check(o.OwnerInput())
		}
		in := reflect.New(o.In)
		clean, err := accept(data)
		if err == nil {
			err = misfit(json.Unmarshal(clean, in.Interface()))
		}
		if err != nil {
			if message := err.Error(); !fault.Is(err, fault.InvalidArgument) || len(message) > 1000 || !utf8.ValidString(message) {
				t.Fatalf("%s refuses with %q", o.Name, message)
			}
			return
		}
		checkText(t, in)
		if again, err := accept(clean); err != nil || !bytes.Equal(again, clean) {
			t.Fatalf("%s takes %s, and then makes %s of it (%v)", o.Name, clean, again, err)
		}
	})
}

// checkText fails on a string that is not trimmed, or that PostgreSQL would refuse.
func checkText(t *testing.T, v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		if s := v.String(); !utf8.ValidString(s) || strings.Contains(s, "\x00") || s != strings.TrimSpace(s) {
			t.Fatalf("%q gets through", s)
		}
	case reflect.Pointer:
		checkText(t, v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			checkText(t, v.Index(i))
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			checkText(t, field)
		}
	}
}

func TestANumberIsEncodedWithEveryDigit(t *testing.T) {
	got, err := encode(map[string]any{"n": json.Number("1234567890123456789")})
	if err != nil || string(got) != `{"n":1234567890123456789}` {
		t.Errorf("got %s, %v", got, err)
	}
}
