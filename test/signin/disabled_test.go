package signin_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/test/testbed"
)

func TestADisabledPersonIsOutUntilEnabled(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		e, id := s.Vend(), s.Owner.ID()
		disable := func(disabled bool) {
			if err := (&owner.Owners{DB: s.DB, Clock: s.Clock}).SetDisabled(t.Context(), id, disabled); err != nil {
				t.Fatal(err)
			}
		}
		ping := func(token string) int {
			return testbed.Send(t, http.MethodPost, e.MCPURL(), J{"jsonrpc": "2.0", "id": 1, "method": "ping"},
				"Authorization", "Bearer "+token, "Accept", "application/json, text/event-stream").Status
		}
		browser, client := s.Owner.AsGuest(), e.Authorize()
		invitation := s.Owner.NewTeam("Own").Invite("member").Str("url")

		disable(true)
		s.Owner.On(s.Replica(1)).Do("GET /todos", nil).Refused("forbidden", "disabled")
		browser.Get(account).Displays(http.StatusForbidden, "disabled")
		browser.Get("/signin").Displays(http.StatusOK, "current-password")
		s.Replica(1).Guest().Post("/signin", "key", s.Owner.Key).Displays(http.StatusForbidden, "disabled")
		s.Replica(1).Guest().Post(invitation, "name", "again").Displays(http.StatusNotFound)
		s.Owner.PostForm("/oauth/token", url.Values{"grant_type": {"refresh_token"}, "refresh_token": {client.Refresh}, "client_id": {client.ClientID}}).
			Displays(http.StatusBadRequest, "invalid_grant")
		if oauth, own := ping(client.Access), ping(e.Token); oauth != http.StatusUnauthorized || own != http.StatusOK {
			t.Errorf("their OAuth client got %d, and their endpoint's own token %d", oauth, own)
		}

		disable(false)
		browser.Get(account).Displays(http.StatusOK)
		if got := ping(client.Access); got != http.StatusOK {
			t.Errorf("once they were enabled, their OAuth client got %d", got)
		}
	})
}
