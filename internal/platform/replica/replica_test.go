package replica

import (
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

func TestAFailedBeatIsTriedAgainAtEachSweep(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, at dbtest.Location) {
		ctx, d := t.Context(), at.Open(t)
		exec := func(sql string) {
			t.Helper()
			if _, err := d.Exec(ctx, sql); err != nil {
				t.Fatal(err)
			}
		}
		r, err := Join(ctx, d, time.Now())
		if err != nil {
			t.Fatal(err)
		}
		// Another replica has taken it for dead. As on a full disk, it can read but not write.
		exec(`DELETE FROM replicas`)
		exec(`ALTER TABLE replicas ADD COLUMN obstacle INTEGER NOT NULL`)
		for sweep := 1; sweep <= beatEvery+1; sweep++ {
			if err := r.Sweep(ctx, nil); (err != nil) != (sweep >= beatEvery) {
				t.Errorf("sweep %d: %v", sweep, err)
			}
		}

		exec(`ALTER TABLE replicas DROP COLUMN obstacle`)
		if err := r.Sweep(ctx, nil); err != nil {
			t.Fatal(err)
		}
		if n, err := db.Value[int](ctx, d, `SELECT COUNT(*) FROM replicas`); n != 1 {
			t.Errorf("a crash would go unnoticed: %d entries (%v)", n, err)
		}
	})
}
