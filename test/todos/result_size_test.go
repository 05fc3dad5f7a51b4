package todos_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

func small(t *testing.T, a testbed.Answer) testbed.Answer {
	t.Helper()
	if len(a.OK().Raw) > 16<<10 {
		t.Errorf("a result has %d bytes: %.200s", len(a.Raw), a.Raw)
	}
	return a
}

func TestNoClaimOrTodoIsOver16KiB(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker(J{"max_attempts": 100})
		// Each of these takes six bytes in JSON.
		report := J{"summary": strings.Repeat("\x01", 2048), "artifact": "https://example.com/" + strings.Repeat("a", 2000)}
		claimant := J{"claimant": strings.Repeat("🙂", 200)}
		for _, payload := range []any{nil, strings.Repeat("x", 4000), J{"a": strings.Repeat("\x01", 9000), "b": make([]int, 9000)}} {
			fields := J{"title": strings.Repeat("🙂", 200), "subject": strings.Repeat("🙂", 300), "payload": payload}
			for range 3 {
				small(t, w.Call("complete", w.claim(w.Push(fields)).with(report)))
			}
			id := w.Push(fields)
			for range 5 {
				small(t, w.Call("release", w.claim(id, claimant).with(report)))
			}
			claim := small(t, w.Call("claim_next", nil)).Has(J{"history.#": 3, "prior_attempts.#": 5})
			if summary := claim.Str("prior_attempts.4.summary"); !strings.HasSuffix(summary, "\x01…[cut]") {
				t.Errorf("the summary is %q", summary)
			}
			w.Call("complete", J{"id": id, "lease_token": claim.Str("lease_token"), "result": strings.Repeat("r", 20_000)}).OK()
			small(t, w.Call("get_todo", J{"id": id})).Has(J{"result": nil, "result_left_out": true})
			all := J{"result": strings.Repeat("r", 20_000), "attempts.0.summary": report["summary"], "attempts.0.artifact": report["artifact"]}
			w.Call("get_todo", J{"id": id, "inline_bytes": inlineLimit}).Has(all)
			s.todo(id).Has(all)
		}
		escapes := w.sender()(strings.Repeat("\x01", 4000)).OK().Str("todos.0.id")
		small(t, w.Call("claim", J{"id": escapes})).Has(J{"payload_truncated": true})
	})
}

func TestTheOldestOfManyAttemptsAreLeftOut(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		id := w.Push()
		for range 70 {
			w.Call("complete", w.claim(id).with(J{"summary": strings.Repeat("x", 2000)})).OK()
			s.owner.Do("POST /todos/"+id+"/retry", nil).OK()
		}
		w.claim(id, J{"claimant": "last"})
		small(t, w.Call("get_todo", J{"id": id})).Has(J{"attempts_cut": true, "attempts|@reverse|0.claimant": "last"})
		s.todo(id).Has(J{"attempts_cut": nil, "attempts.#": 71})
	})
}

func TestPagesFitAndLeaveNothingOut(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		var ids, listed []string
		for range 40 {
			ids = append(ids, w.Push(J{"title": strings.Repeat("🙂", 200)}))
		}
		for args := (J{}); args["cursor"] != ""; {
			page := small(t, w.Call("list_todos", args))
			listed, args["cursor"] = append(listed, texts(page.Get("todos.#.id"))...), page.Str("next_cursor")
		}
		sameSet(t, "the pages", listed, ids)
		w.Call("list_todos", J{"limit": 40}).Has(J{"todos.#": 40})

		send := w.sender()
		for _, body := range []string{strings.Repeat("x", 16<<10), strings.Repeat("\x01\"語", 9000), strings.Repeat("\xff", 40_000)} {
			id, joined := send(body).OK().Str("todos.0.id"), ""
			for more := true; more; {
				part := small(t, w.Call("read_payload", J{"id": id, "offset": len(joined)}))
				binary, _ := base64.StdEncoding.DecodeString(part.Str("data_base64"))
				joined += part.Str("data") + string(binary)
				if more = part.Get("next_offset").Exists(); more {
					part.Has(J{"next_offset": len(joined)})
				}
			}
			if joined != body {
				t.Errorf("%d bytes of %.8q came back as %d others", len(body), body, len(joined))
			}
		}
	})
}

func TestTheDefaultToolsAreDescribedBriefly(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		tools := s.rpc(s.owner.Vend(J{"verbs": []string{"work"}}), J{"id": 1, "method": "tools/list"}).OK().Get("result.tools")
		prompt := len(tools.Get("#.{name,description,inputSchema}").Raw)
		t.Logf("%d bytes, of which names, descriptions and inputs are %d", len(tools.Raw), prompt)
		if len(tools.Raw) > 28<<10 || prompt > 11<<10 {
			t.Errorf("tools/list has grown to %d bytes, and %d without the results' schemas; a model pays for them on every turn", len(tools.Raw), prompt)
		}
	})
}
