package mcp_test

import (
	"net/http"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

func TestOnlyAnotherSitesPageIsRefused(t *testing.T) {
	e := testbed.New(t, dbtest.SQLite(t)).Start(testbed.Settings{"BASE_URL": "https://Board.example"}).Owner().Vend()
	for origin, status := range map[string]int{
		"": 200, "https://board.example": 200, "http://localhost:6274": 200, "http://[::1]:6274": 200, "vscode-file://vscode-app": 200,
		"https://other.example": 403, "http://localhost.other.example": 403, "https://board.example.other.example": 403, "http://[": 403,
	} {
		got := testbed.Send(t, http.MethodPost, e.MCPURL(), `{"jsonrpc":"2.0","id":1,"method":"ping"}`, "Authorization", "Bearer "+e.Token, "Origin", origin)
		if got.Status != status {
			t.Errorf("Origin %q: status %d, want %d", origin, got.Status, status)
		}
	}
}
