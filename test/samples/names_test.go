package samples_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jonboulle/clockwork"
	"github.com/ncruces/go-sqlite3"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// alter changes a stored database without migrating it.
func alter(t *testing.T, at dbtest.Location, sql string) {
	if at.URL == "" {
		conn := program.Must(sqlite3.Open(filepath.Join(at.Dir, "switchboard.db")))
		program.Check(conn.Exec(sql))
		program.Check(conn.Close())
		return
	}
	conn := program.Must(pgx.Connect(t.Context(), at.URL))
	program.Must(conn.Exec(t.Context(), sql))
	program.Check(conn.Close(t.Context()))
}

func TestTwinsOfFormat1KeepWorkingUnderOtherNames(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, at dbtest.Location) {
		k := unpack(t, folder(1), at)
		// The endpoint whose token is known gets an older twin, and an even older one that is revoked.
		alter(t, at, fmt.Sprintf(`UPDATE endpoints SET name = 'Twin' WHERE slug = '%[1]s';
			INSERT INTO endpoints (id, owner_id, slug, name, token_hash, queues, verbs, max_attempts, max_claims_per_hour, created_at, revoked_at)
			SELECT 'ep_' || n, owner_id, 'twin-' || n, 'twin', token_hash, queues, verbs, 5, 0, created_at, CASE WHEN n = '00' THEN created_at END
			FROM endpoints, (SELECT '00' AS n UNION SELECT '000') AS more WHERE slug = '%[1]s';
			INSERT INTO webhooks (id, endpoint_id, version, source, queue, trusted_actors, filter, rules, created_at)
			SELECT n, 'ep_000', 1, 'stripe', 'inbox', 'null', '{}', '{}', 1 FROM (SELECT 'wh_1' AS n UNION SELECT 'wh_2') AS more`, k.Slug))
		bed := testbed.New(t, at)
		bed.Clock = clockwork.NewFakeClockAt(k.At)
		o := testbed.Owner{T: t, URL: bed.Start(testbed.Settings{"SECRET_ENCRYPTION_KEY": k.Key}).LocalURL, Key: k.APIKey}

		o.Do("GET /endpoints/TWIN", nil).Has(J{"slug": "twin-000", "name": "twin"})
		o.Do("GET /endpoints/twin-00", nil).Has(J{"name": "twin"})
		o.Do("GET /endpoints/"+k.Slug, nil).Has(J{"name": k.Slug, "revoked_at": nil})
		testbed.Endpoint{Owner: o, Slug: k.Slug, Token: k.Token}.Connect().Call("list_todos", nil).OK()
		o.Do("GET /endpoints/twin/webhooks", nil).Has(J{"webhooks.#.name": []string{"stripe", "stripe-2"}})
		o.Do("GET /endpoints/"+k.Slug+"/hooks", nil).Has(J{"hooks.0.name": "hook"})
	})
}
