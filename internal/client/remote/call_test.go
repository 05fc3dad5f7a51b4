package remote

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

func TestEveryAnswerHasACodeAndNoneShowsTheToken(t *testing.T) {
	const token = "the-endpoints-own-token"
	for name, c := range map[string]struct {
		status int
		body   string
		code   fault.Code
	}{
		"a refusal":        {200, `{"result": {"isError": true, "_meta": {"switchboard/refusal": {"code": "conflict", "detail": "not ` + token + `"}}}}`, fault.Conflict},
		"an unknown tool":  {200, `{"jsonrpc": "2.0", "error": {"message": "no such tool"}}`, fault.InvalidArgument},
		"a bad token":      {401, `{"status": 401, "code": "unauthorized"}`, fault.Unauthorized},
		"a proxy's page":   {502, `<h1>` + token + `</h1>`, fault.Unavailable},
		"a proxy's JSON":   {403, `{"code": "denied"}`, fault.Unavailable},
		"a captive portal": {200, `<h1>Sign in</h1>`, fault.Unavailable},
		"half an answer":   {200, `{"result": {"structuredContent": {"empty": tr`, fault.Unavailable},
		"a redirect":       {307, ``, fault.Unavailable},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/mcp/a" {
				t.Errorf("%s was followed", name)
			}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			_, _ = w.Write([]byte(c.body))
		}))
		_, err := (&Endpoint{server.URL + "/mcp/a", token}).Call(t.Context(), "heartbeat", nil)
		if !fault.Is(err, c.code) || strings.Contains(err.Error(), token) {
			t.Errorf("%s: %v, want %s", name, err, c.code)
		}
		server.Close()
	}
}
