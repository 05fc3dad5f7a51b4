package outbox_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// morning is quiet hours that begin as a test does, and last for lull.
const (
	morning = "08:00-12:00"
	lull    = 4 * time.Hour
	held    = "quiet_hours_held_events"
)

func (r *rig) jumpTo(t time.Time) { r.jump(t.Sub(r.Clock.Now())) }

var (
	summedRE = regexp.MustCompile(`(\d+) (?:dead letter|messages? from)`)
	timesRE  = regexp.MustCompile(`\((\d+) times\)`)
)

// counted is how many events a reader of the messages has been told of.
func counted(t *testing.T, messages []message) (sum int) {
	for _, m := range messages {
		first, _, _ := strings.Cut(m.text, "\n")
		n := 0
		if total, isSummary := strings.CutPrefix(m.title, "Switchboard · "); isSummary {
			for _, match := range summedRE.FindAllStringSubmatch(first, -1) {
				part, _ := strconv.Atoi(match[1])
				n += part
			}
			equal(t, "the count in the title", strings.Fields(total)[0], strconv.Itoa(n))
		} else if match := timesRE.FindStringSubmatch(first); match != nil {
			n, _ = strconv.Atoi(match[1])
		} else {
			n = 1
		}
		sum += n
	}
	return sum
}

func TestCountsAddUpThroughQuietHoursARestartAndDaylightSaving(t *testing.T) {
	for name, night := range map[string]struct {
		hours  string
		begins time.Time
		lasts  time.Duration
	}{
		"clocks go forward":     {"22:00-07:00", time.Date(2021, time.March, 27, 21, 0, 0, 0, time.UTC), 8 * time.Hour},
		"clocks go back":        {"22:00-07:00", time.Date(2021, time.October, 30, 20, 0, 0, 0, time.UTC), 10 * time.Hour},
		"the end is skipped":    {"22:00-02:30", time.Date(2021, time.March, 27, 21, 0, 0, 0, time.UTC), 4 * time.Hour},
		"the end happens twice": {"22:00-02:30", time.Date(2021, time.October, 30, 20, 0, 0, 0, time.UTC), 4*time.Hour + 30*time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, r *rig) {
				ends := night.begins.Add(night.lasts)
				r.jumpTo(night.begins.Add(-time.Second))
				r.newPerson()
				hours := "TZ=Europe/Berlin " + night.hours
				r.change(J{"quiet_hours": hours, "quiet_except": "high"})
				silent := r.sink("silent", J{"quiet_hours": hours})
				r.sayEach(1, "low")
				r.phone.shows(1)
				silent.shows(1)

				const rounds = 4
				for i := range rounds { // from the first second to the last
					r.jumpTo(night.begins.Add((night.lasts - time.Second) * time.Duration(i) / (rounds - 1)))
					r.say(fmt.Sprint("news ", i), "normal")
					r.say("the same again", "low")
					r.kill(fmt.Sprint("job ", i))
					if i == 1 {
						r.stop()
						r.start()
					}
				}
				r.phone.shows(1 + rounds)
				silent.shows(1)
				r.owner("GET /overview", nil).Has(J{"quiet.0.held": 2 * rounds, "quiet.1.held": 3 * rounds, "quiet.0.until": ends.Format(time.RFC3339)})
				equal(t, "the gauge", r.Sum(held), 5*rounds*len(r.servers))

				r.jumpTo(ends)
				says(t, r.phone.shows(2+rounds), "8 alerts from quiet hours", "Held during quiet hours: 8 messages from agents.", "the same again” (4 times)")
				says(t, silent.shows(2), "12 alerts", "4 dead letters, 8 messages from agents", "job 0")
				r.jump(45 * time.Minute) // where clocks went back, they show a quiet time again
				r.sayEach(1, "normal")
				for _, g := range []*gotify{r.phone, silent} {
					equal(t, "events in the messages", counted(t, g.shown()), 2+3*rounds)
				}
				silent.shows(3)
				equal(t, "the gauge afterwards", r.Sum(held), 0)
				r.owner("GET /overview", nil).Has(J{"quiet": nil})
			})
		})
	}
}

func TestChangingQuietHoursMidwaySendsWhatTheyNoLongerHold(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.change(J{"quiet_hours": morning})
		r.sayEach(2, "low")
		r.sayEach(3, "normal")
		r.kill("the job")
		r.rows("").Has(J{"#": 6, "0.state": "pending", "0.quiet": true, "0.attempts": 0})

		r.owner("POST /sinks/phone/test", nil).Has(J{"ok": true})
		r.change(J{"quiet_hours": "08:00-14:00"})
		r.jump(lull)
		says(t, r.phone.shows(1), "Test")

		r.change(J{"quiet_except": " High\n"})
		says(t, r.phone.shows(2), "Dead letter", "the job", "Held during quiet hours.")
		r.change(J{"quiet_except": "normal"})
		says(t, r.phone.shows(3), "3 messages from agents")
		r.change(J{"quiet_hours": nil})
		says(t, r.phone.shows(4), "2 messages from agents")

		for field, values := range map[string][]string{"quiet_hours": {"00:00-24:00", "10pm-7am", "22:00"}, "quiet_except": {"urgent"}} {
			for _, value := range values {
				equal(t, value, strings.Contains(r.owner("PATCH /sinks/phone", J{field: value}).Raw, field), true)
			}
		}
		r.owner("GET /sinks", nil).Has(J{"sinks.0.quiet_hours": nil, "sinks.0.quiet_except": "normal"})
	})
}

func TestWhatTheBudgetDeferredTakesNothingHeldAlong(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.change(J{"quiet_hours": morning, "quiet_except": "high", "budget": J{"per_minute": 1}})
		r.sayEach(2, "normal")
		r.sayEach(4, "high")
		r.jump(time.Minute)
		says(t, r.phone.shows(2), "Deferred to spare you a flood: 3 messages")
		r.jump(lull)
		says(t, r.phone.shows(3), "Held during quiet hours: 2 messages")
	})
}

func TestWhatIsHeldIsNoFailureAndOutlastsAnOutage(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.change(J{"quiet_hours": "Mon 08:01-24:00; Tue 00:00-12:00", "quiet_except": "high"})
		r.phone.status(http.StatusServiceUnavailable)
		r.sayEach(1, "low") // fails once before the hours begin
		r.jump(time.Minute)
		r.sayEach(1, "high")
		r.sayEach(3, "normal") // while the sink rests
		r.owner("GET /overview", nil).Has(J{`attention.#(kind=="undelivered").detail`: "2 still being tried", "quiet.0.held": 4})
		for range 27 {
			r.jump(time.Hour)
			equal(t, "held rows that were given up", r.Count(`SELECT COUNT(*) FROM notifications WHERE severity < 2 AND state <> 'pending'`), 0)
		}
		r.jump(time.Hour, time.Hour)
		r.rows("state=pending").Has(J{`#(severity=="low").attempts`: 3})

		r.phone.status(http.StatusOK)
		r.jump(slowRetry, slowRetry)
		equal(t, "events in the messages", counted(t, r.phone.shown()), 5)
	})
}

func TestWhatASinkMissedWaitsForQuietHoursAndOutlastsTheRetention(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.missMany(3, http.StatusNotFound)
		r.phone.status(http.StatusOK)
		r.change(J{"quiet_hours": morning})
		r.sayEach(1, "low")
		r.jump(slowRetry, 31*day, 10*time.Minute) // into the hours of another day
		r.phone.shows(2)
		r.rows("").Has(J{"#": 4})
		r.jump(lull)
		says(t, r.phone.shows(3), "4 messages from agents")
	})
}

func TestTheNewestDigestOfQuietHoursGoesWholeAfterThem(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.change(J{"quiet_hours": morning})
		r.owner("POST /digests", J{"name": "often", "schedule": "09:00,10:00,11:00", "skip_when_quiet": false}).OK()
		r.kill("the job")
		for range 3 {
			r.jump(time.Hour)
			testbed.Eventually(t, "the digest is raised", func() bool { return r.Total("digests_in_progress") == 0 })
			r.settle()
		}
		r.phone.shows(0)
		r.jump(time.Hour)
		says(t, r.phone.shows(2), "Digest · often", "Since Mon 22 Mar 10:00")
		says(t, r.phone.shown()[0], "1 dead letter, 2 digests")
	})
}

func TestACrowdedSinkHoldsInBatchesAndCountsOnce(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.change(J{"quiet_hours": morning, "quiet_except": "high"})
		r.sayEach(1, "normal")
		r.exec(`WITH RECURSIVE serial (i) AS (SELECT 1000 UNION ALL SELECT i + 1 FROM serial WHERE i < 1498)
			INSERT INTO notifications (id, sink_id, type, severity, dedup_key, subject, excerpt, created_at, last_event_at, due_at)
			SELECT id || i, sink_id, type, severity, dedup_key || i, subject, excerpt, created_at, last_event_at, created_at FROM serial, notifications`)
		r.jump(time.Second)
		r.kill("the job")
		says(t, r.phone.shows(1), "Dead letter")
		r.change(J{"quiet_hours": "08:00-10:00"})
		r.jump(time.Hour)
		r.phone.shows(1)
		r.jump(time.Hour)
		says(t, r.phone.shows(2), "500 alerts from quiet hours")
	})
}

func TestRemovingQuietHoursFreesAnAlertThatAnEventIsFoldingInto(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		if r.At.URL == "" { // SQLite locks no rows
			return
		}
		r.change(J{"quiet_hours": morning})
		r.sayEach(1, "normal")
		var change sync.WaitGroup
		program.Check(r.DB.Tx(t.Context(), func(tx *db.Tx) error {
			tx.Exec(`SELECT 1 FROM notifications FOR UPDATE`)
			program.Check(tx.Flush())
			change.Go(func() { r.owner("PATCH /sinks/phone", J{"quiet_hours": ""}) })
			testbed.Eventually(t, "the change waits for the row", func() bool {
				return r.Count(`SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) > 0
			})
			return nil
		}))
		change.Wait()
		r.settle()
		says(t, r.phone.shows(1), "normal news 0")
	})
}
