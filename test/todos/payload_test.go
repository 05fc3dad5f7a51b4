package todos_test

import (
	"encoding/base64"
	"strings"
	"testing"
)

const inlineLimit = 64 << 10

func TestATodoCarriesItsPayloadInTheRightForm(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		send := w.sender()
		const digits = `{"id":1234567890123456789,"price":0.10000000000000000001}`
		for _, c := range []struct{ contentType, body, field, want string }{
			{"application/json", digits, "payload", digits},
			{"application/x-www-form-urlencoded", "text=two+words", "payload", `{"text":"two words"}`},
			{"text/plain", "disk is full", "payload", `"disk is full"`},
			{"application/json", `{"broken":`, "payload", `"{\"broken\":"`},
			{"application/json", `{"nul":"\u0000"}`, "payload", `{"nul":"\u0000"}`},
			{"application/octet-stream", "\xff\x00\xfe", "payload_base64", `"/wD+"`},
			{"application/json", "", "payload", ""},
		} {
			id := send(c.body, "Content-Type", c.contentType).OK().Str("todos.0.id")
			for _, verb := range []string{"get_todo", "claim"} {
				if todo := w.Call(verb, J{"id": id}).Has(J{"payload_truncated": nil}); todo.Get(c.field).Raw != c.want {
					t.Errorf("%s of %q: want %s %s in %s", verb, c.body, c.field, c.want, todo.Raw)
				}
			}
		}

		// The official client would turn the numbers of structured content into floats.
		id := s.owner.Do("POST /endpoints/"+w.Slug+"/todos", `{"title":"work","payload":`+digits+`}`).OK().Str("id")
		result := s.rpc(w.Endpoint, J{"id": 1, "method": "tools/call", "params": J{"name": "claim", "arguments": J{"id": id}}})
		if got := result.Get("result.structuredContent.payload").Raw; got != digits {
			t.Errorf("a pushed payload became %s", got)
		}
		s.owner.Do("POST /todos/"+id+"/complete", `{"result":`+digits+`}`).OK()
		if got := s.todo(id).Get("result").Raw; got != digits {
			t.Errorf("a result became %s", got)
		}
	})
}

func TestAPayloadOver64KiBIsLeftToReadPayload(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		send := w.sender()
		largest := strings.Repeat("x", inlineLimit)
		send(largest).OK()
		w.Call("claim_next", J{"inline_bytes": inlineLimit}).Has(J{"todo.payload": largest, "todo.payload_truncated": nil})

		id := send(largest + "y").OK().Str("todos.0.id")
		w.Call("claim_next", J{"inline_bytes": inlineLimit}).Has(J{"todo.payload_truncated": true, "todo.payload_size": inlineLimit + 1})
		w.Call("get_todo", J{"id": id}).Has(J{"payload_truncated": true})
		s.owner.Do("GET /todos/"+id+"/payload", nil).Has(J{"data": largest, "next_offset": inlineLimit})
		w.Call("read_payload", J{"id": id, "offset": inlineLimit - 1, "limit": 100}).Has(J{"data": "xy", "next_offset": nil})
		w.Call("read_payload", J{"id": id, "offset": inlineLimit + 1}).Has(J{"data": nil, "next_offset": nil})
		for _, offset := range []any{-1, inlineLimit + 2, 1e30} {
			w.Call("read_payload", J{"id": id, "offset": offset}).Refused("invalid_argument", "offset")
		}
		w.Call("read_payload", J{"id": id, "limit": 0}).Refused("invalid_argument", "limit")
	})
}

func TestThePartsOfAPayloadJoinUpToIt(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		send := w.sender()
		for _, c := range []struct {
			body  string
			limit int
			text  bool
		}{
			{strings.Repeat("a語🙂", 34_000), 50_001, true},
			{strings.Repeat("\xff\x00\xe8\xaa", 34_000), 50_001, false},
			{"a語🙂", 1, false},
		} {
			id := send(c.body, "Content-Type", "application/octet-stream").OK().Str("todos.0.id")
			var joined []byte
			for more := true; more; {
				part := w.Call("read_payload", J{"id": id, "offset": len(joined), "limit": c.limit}).Has(J{"payload_size": len(c.body)})
				binary, err := base64.StdEncoding.DecodeString(part.Str("data_base64"))
				data := string(binary) + part.Str("data")
				if err != nil || len(data) == 0 || len(data) > c.limit || c.text && len(binary) > 0 {
					t.Fatalf("at %d of %.8q: %.200s", len(joined), c.body, part.Raw)
				}
				joined = append(joined, data...)
				if more = part.Get("next_offset").Exists(); more {
					part.Has(J{"next_offset": len(joined)})
				}
			}
			if string(joined) != c.body {
				t.Errorf("%d bytes of %.8q came back as %d others", len(c.body), c.body, len(joined))
			}
		}
	})
}
