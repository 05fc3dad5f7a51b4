package outbox_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// slowRetry is how long a sink that refuses is left alone.
const slowRetry = 15 * time.Minute

// missMany has the budget defer n messages, and the sink refuse the one call that counts them.
func (r *rig) missMany(n, status int) {
	r.T.Helper()
	r.change(J{"budget": J{"per_minute": 2}})
	r.sayEach(2+n, "high")
	r.phone.status(status)
	r.jump(time.Minute)
	r.rows("state=undeliverable").Has(J{"#": n})
	r.jump(time.Minute)
}

func TestWhatASinkRefusedIsCountedOnceItWorks(t *testing.T) {
	for name, c := range map[string]struct {
		missed, shown int
		sign          func(*rig)
	}{
		"a test passes":         {490, 4, func(r *rig) { r.owner("POST /sinks/phone/test", nil).Has(J{"ok": true}) }},
		"it is changed":         {7, 3, func(r *rig) { r.change(J{"enabled": true}) }},
		"its secret is rotated": {7, 3, func(r *rig) { r.owner("POST /connections/phone/rotate", J{"secret": appToken}).OK() }},
		"a send succeeds":       {7, 4, func(r *rig) { r.kill("later") }},
		"nothing but time":      {7, 3, func(r *rig) { r.jump(slowRetry) }},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, r *rig) {
				r.missMany(c.missed, http.StatusNotFound)
				r.phone.status(http.StatusOK)
				c.sign(r)
				r.settle()
				says(t, r.phone.shows(c.shown), "Could not be sent earlier", fmt.Sprint(c.missed, " messages from agents"), "high news 2", board)
				r.jump(time.Hour)
				r.phone.shows(c.shown)
				equal(t, "rows not sent", r.Count(`SELECT COUNT(*) FROM notifications WHERE state <> 'sent'`), 0)
			})
		})
	}
}

func TestARefusingSinkIsTriedSlowlyUntilTheRetentionEnds(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.phone.status(http.StatusUnauthorized)
		r.kill("one")
		r.kill("another")
		for i := range 3 {
			r.jump(slowRetry - time.Second)
			equal(t, "calls before the wait is over", len(r.phone.calls()), 2+i)
			r.jump(time.Second)
			equal(t, "calls after it", len(r.phone.calls()), 3+i)
		}
		r.jump(29 * day)
		r.rows("state=undeliverable").Has(J{"#": 2})
		r.jump(day, 10*time.Minute)
		r.rows("").Has(J{"#": 0})
	})
}

func TestWhatAnOutageOfDaysGaveUpOnIsStillTold(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.phone.status(http.StatusServiceUnavailable)
		r.kill("the job")
		for range 26 {
			r.jump(time.Hour)
		}
		r.rows("").Has(J{"0.state": "undeliverable"})
		r.phone.status(http.StatusOK)
		r.jump(slowRetry)
		says(t, r.phone.shows(1), "Dead letter", "the job")
	})
}

func TestWordsThatAServiceRefusesBlockNothing(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.phone.handle(func(m message) int {
			if strings.Contains(m.text, "poison") {
				return http.StatusBadRequest
			}
			return http.StatusOK
		})
		r.kill("poison")
		r.kill("the job")
		says(t, r.phone.shows(2), "Could not be sent earlier", "1 dead letter", board+"/settings/notifications/log")
		says(t, r.phone.shown()[0], "the job")

		// Now it is among the titles of a message that stands for others too.
		r.change(J{"budget": J{"per_minute": 1}})
		for _, title := range []string{"poison again", "second", "third"} {
			r.kill(title)
		}
		r.jump(time.Minute, slowRetry)
		says(t, r.phone.shows(3), "3 dead letters")
		r.jump(time.Hour)
		equal(t, "calls", len(r.phone.calls()), 5)
	})
}

// Its 700 alerts are more than a page of ids: see TestMain.
func TestAGreatManyAlertsAreRetriedInBatchesAndCountedOnce(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.missMany(3, http.StatusNotFound)
		r.exec(`WITH RECURSIVE serial (i) AS (SELECT 1000 UNION ALL SELECT i + 1 FROM serial WHERE i < 1696)
			INSERT INTO notifications (id, sink_id, type, severity, dedup_key, subject, excerpt, state, created_at, last_event_at, finished_at)
			SELECT id || i, sink_id, type, severity, dedup_key || i, subject, excerpt, state, created_at, last_event_at, finished_at
			FROM serial, notifications WHERE id = (SELECT MAX(id) FROM notifications)`)
		for _, c := range []struct {
			status int
			state  string
		}{{http.StatusNotFound, "undeliverable"}, {http.StatusServiceUnavailable, "pending"}, {http.StatusOK, "sent"}} {
			r.phone.status(c.status)
			r.change(J{"budget": J{"per_minute": 30}})
			r.settle()
			equal(t, "rows that are "+c.state, r.Count(`SELECT COUNT(*) FROM notifications WHERE held AND state = $1`, c.state), 700)
			if r.At.URL != "" { // PostgreSQL says which transaction last wrote a row
				equal(t, "the most rows in a commit", r.Count(`SELECT MAX(n) FROM (SELECT COUNT(*) AS n FROM notifications GROUP BY CAST(xmin AS TEXT)) AS commits`), 200)
			}
		}
		says(t, r.phone.shows(3), "700 messages from agents")
	})
}

func TestACrowdedSinkWaitsForAnAlertThatAnEventIsFoldingInto(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		if r.At.URL == "" { // SQLite locks no rows
			return
		}
		r.phone.status(http.StatusServiceUnavailable)
		r.sayEach(1, "high")
		r.exec(`INSERT INTO notifications (id, sink_id, type, severity, dedup_key, subject, excerpt, created_at, last_event_at, due_at)
			SELECT id || i, sink_id, type, severity, dedup_key || i, subject, excerpt, created_at, last_event_at, 2 * due_at
			FROM generate_series(1000, 1200) AS i, notifications`)
		r.phone.status(http.StatusOK)
		program.Check(r.DB.Tx(t.Context(), func(tx *db.Tx) error {
			tx.Exec(`SELECT 1 FROM notifications WHERE attempts > 0 FOR UPDATE`)
			program.Check(tx.Flush())
			r.Advance(time.Minute)
			testbed.Eventually(t, "a sender has met the lock", func() bool {
				return r.idle() || r.Count(`SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) > 0
			})
			return nil
		}))
		r.settle()
		says(t, r.phone.shows(1), "high news 0")
	})
}
