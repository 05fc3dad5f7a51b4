package forgehooks

import (
	"net/http"
	"testing"

	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/app/instance"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

func TestAfterALostKeyTheForgeKeepsItsSecretUntilItIsGivenANewOne(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		g, server := testbed.NewGitHubHooks(bed, "the-token"), bed.Start()
		e := server.Owner().Vend()
		e.Owner.Do("POST /connections", J{"name": "hub", "kind": "github", "account_key": g.URL, "secret": "the-token"}).OK()
		id := e.Owner.Do("POST /endpoints/"+e.Slug+"/webhooks", linked).OK().Str("id")
		old := g.Hook.Get("config.secret").Str
		server.Stop()
		c := config.Config{DataDir: bed.At.Dir, DatabaseURL: bed.At.URL, EncryptionKey: secret.NewKey()}
		program.Must(instance.Operator{Config: c, Clock: bed.Clock}.ResetKey(t.Context(), nil))

		server = bed.Start(testbed.Settings{"SECRET_ENCRYPTION_KEY": c.EncryptionKey})
		owner := e.Owner.On(server)
		g.Target = server.LocalURL
		owner.Do("POST /connections/hub/rotate", J{"secret": "the-token"}).OK()
		bed.Advance(testbed.Patience)
		if status := g.Happen("during", pull(1, "opened", 0)); status != http.StatusUnauthorized || g.Hook.Get("config.secret").Str != old {
			t.Fatalf("a delivery gets %d, and the forge has %s", status, g.Hook.Raw)
		}
		owner.Do("POST /webhooks/"+id+"/rotate", J{}).Has(J{"forge_problem": nil, "previous_secret_valid_until": nil, "needs_secret": nil})
		if status := g.Happen("after", pull(2, "opened", 0)); status != http.StatusAccepted {
			t.Errorf("a delivery gets %d", status)
		}
	})
}
