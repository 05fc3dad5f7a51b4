package samples_test

import (
	"crypto/rand"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/app/instance"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

func TestAStoredDatabaseIsCountedAndGivesBackWhatIsPruned(t *testing.T) {
	eachSample(t, func(t *testing.T, dir string, at dbtest.Location) {
		k, bed := unpack(t, dir, at), testbed.New(t, at)
		bed.Clock, bed.Network = clockwork.NewFakeClockAt(k.At), toReceiver(testbed.NewReceiver(t))
		o := testbed.Owner{T: t, URL: bed.Start(testbed.Settings{"SECRET_ENCRYPTION_KEY": k.Key}).LocalURL, Key: k.APIKey}
		bed.Advance(time.Second)
		bed.Advance(3 * time.Second)
		least := bed.Count(`SELECT CAST(SUM(length(content)) AS BIGINT) FROM event_chunks`)
		if got := o.Do("GET /overview", nil).OK().Get("storage.total_bytes").Int(); got <= int64(least) {
			t.Errorf("%d bytes are counted, and its chunks alone have %d", got, least)
		}
		if at.URL != "" {
			return
		}
		if said := strings.Contains(bed.Logs(), "rewriting the database"); said != (dir == folder(1)) {
			t.Errorf("the start's log: %s", bed.Logs())
		}

		e, payload := o.Vend(J{"name": "large"}), make([]byte, 4<<20)
		_, _ = rand.Read(payload)
		url := o.Do("POST /endpoints/"+e.Slug+"/webhooks", J{"source_type": "generic"}).OK().Str("ingest_url")
		testbed.Send(t, http.MethodPost, url, payload).OK()
		program.Must(db.Value[int](t.Context(), bed.DB, `PRAGMA wal_checkpoint`))
		size := func() int64 { return program.Must(os.Stat(instance.DatabasePath(at.Dir))).Size() }
		before := size()
		o.Do("DELETE /endpoints/"+e.Slug, nil).OK()
		bed.Advance(31 * 24 * time.Hour)
		if size() > before-4<<20 {
			t.Errorf("the file went from %d to %d bytes", before, size())
		}
		testbed.Send(t, http.MethodGet, o.URL+"/healthz", nil).OK()
	})
}

func TestCompactConvertsAStoppedServersFile(t *testing.T) {
	t.Parallel()
	at := dbtest.SQLite(t)
	k := unpack(t, folder(1), at)
	program.Must(operator(at, k.Key).Compact(t.Context()))
	if space := program.Must(db.SpaceOf(t.Context(), at.Open(t))); !space.Shrinks || space.Unused > 0 {
		t.Errorf("it is left as %+v", space)
	}
	useWhole(t, at, k)
	if _, err := operator(at, k.Key).Compact(t.Context()); err == nil || !strings.Contains(err.Error(), "a server is running") {
		t.Errorf("beside a server: %v", err)
	}
}
