package mcp

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/internal/platform/flight"
	"github.com/switchboard/switchboard/internal/platform/limit"
)

// Whatever is taken for a plain call must get the answer that the library would give.
func FuzzAPlainCallIsAnsweredAsTheLibraryWould(f *testing.F) {
	const start = `{"jsonrpc":"2.0","method":"tools/call","id":`
	const modern = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	for _, revision := range []string{"", "2025-06-18", "2026-07-28", "2099-01-01"} {
		for _, rest := range []string{
			`1,"params":{"name":"claim_next"}}`,
			`"\u00e9<","params":{"name":"claim_next","arguments":{"é\n":1},"_meta":{"progressToken":1}}}`,
			`0,"params":{"name":"claim_next","arguments":[1],` + modern + `}}`,
			`2,"params":{"name":"get_todo",` + modern + `}}`,
			`3,"params":{"name":"claim_next","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}`,
			`3,"params":{"name":"claim_next",` + strings.Replace(modern, "{}", `{"roots":5}`, 1) + `}}`,
			`4,"params":{"name":"claim_next","Name":"get_todo"}}`,
			`null,"params":{"name":"claim_next"}}`,
		} {
			f.Add([]byte(start+rest), revision, "claim_next")
		}
	}
	h := New(op.Catalog(op.Parts{}), Config{Rate: limit.New(0, ""), Clock: clockwork.NewFakeClockAt(time.Unix(1e9, 0)), Log: slog.New(slog.DiscardHandler)})
	budget := flight.NewBudget(nil, nil)
	f.Fuzz(func(t *testing.T, body []byte, revision, name string) {
		header := http.Header{"Mcp-Protocol-Version": {revision}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {name}}
		if parsePlain(header, body) == nil {
			return
		}
		answer := func(body []byte) (status int, message any) {
			w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, Path, nil)
			r.Header = header.Clone()
			out := budget.Answer(w, "")
			h.serveMessage(out, r, &request{who: access.AsAgent(&endpoint.Endpoint{}), out: out}, body)
			out.Send()
			_ = json.Unmarshal(w.Body.Bytes(), &message)
			return w.Code, message
		}
		status, ours := answer(body)
		wantStatus, theirs := answer(bytes.Replace(body, []byte("{"), []byte(`{"unusual":0,`), 1))
		if status != wantStatus || !reflect.DeepEqual(ours, theirs) {
			t.Errorf("got %d %v, and the library answers %d %v", status, ours, wantStatus, theirs)
		}
	})
}
