package forge

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/alert/connection"
	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

func TestListingsOfFoldersAreBounded(t *testing.T) {
	const pages = 60
	for name, c := range map[string]struct{ total, mostCalls int }{
		"huge pages": {total: pages, mostCalls: pages - 1},
		"huge path":  {total: 1, mostCalls: 1},
	} {
		var calls atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			file := entry{Path: fmt.Sprint(calls.Add(1), strings.Repeat("a", 1<<20)), Type: "blob", SHA: "1"}
			_ = json.NewEncoder(w).Encode(map[string]any{"tree": []entry{file}, "total_count": c.total})
		}))
		through := egress.New(egress.Config{AllowHTTP: true, AllowCIDRs: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}})
		opened := connection.Opened{Service: &sink.Gitea, Account: sink.Account{Secret: "token"}}
		opened.AccountKey = server.URL
		it := item{Client: &Client{opened, through, clockwork.NewFakeClock()}}
		if _, err := it.changes(t.Context(), nil, "", "", "head"); !fault.Is(err, fault.TooLarge) || int(calls.Load()) > c.mostCalls {
			t.Errorf("%s: %v after %d calls", name, err, calls.Load())
		}
		through.Close()
		server.Close()
	}
}
