package digests_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestReplicasSendOneDigestForEachTime(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		if r.At.URL != "" {
			r.servers = append(r.servers, r.Start(r.settings))
		}
		r.change(J{"schedule": "TZ=UTC Mon-Fri 09:00,17:00", "skip_when_quiet": false})
		for _, at := range []string{"Mon 09:00", "Mon 17:00", "Tue 09:00", "Tue 17:00"} {
			says(t, r.sends(func() {
				r.jump(r.untilDue() - time.Second)
				r.Clock.Advance(time.Second)
				var all sync.WaitGroup
				for _, s := range r.servers {
					all.Go(func() { equal(t, "a sweep's error", s.Step(t.Context()), nil) })
				}
				all.Wait()
				r.jump(time.Second, time.Hour)
			}), at)
		}
		equal(t, "digests sent", r.Sum(`digests_total{outcome="sent"}`), 4)
	})
}

func TestOneDigestCoversDowntimeLongerThanTheRetention(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.kill("inbox", "Told before")
		r.next()
		id := r.kill("inbox", "Not yet told")
		text := r.sends(func() { r.restart(10*day + time.Hour); r.jump(time.Hour) })
		says(t, text, "Thu 10:00", "inbox: 1 dead letter ", id+" (no longer kept)", "Since Mon 4 Mar 09:00")
		equal(t, "until the next", r.untilDue(), 22*time.Hour)
		r.skips("quiet")
	}, testbed.Settings{"RETENTION": "2d"})
}

func TestADeathJustBeforeADigestIsNotInTheNext(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.jump(r.untilDue() - time.Second)
		r.do("POST /todos/"+r.kill("inbox", "Just before")+"/retry", nil)
		says(t, r.next(), "inbox: 1 dead letter (1 retried since)", "Just before")
		r.kill("inbox", "Just after")
		text := r.next()
		says(t, text, "inbox: 1 dead letter · ", "Just after")
		omits(t, text, "Just before")
	})
}

var deadLetters = regexp.MustCompile(`(?m)^(\w+): (\d+) dead letter`)

func TestEveryDeadLetterIsInExactlyOneDigest(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			each(t, func(t *testing.T, r *rig) { playDeaths(t, r, rand.New(rand.NewPCG(seed, 0))) }, testbed.Settings{"RETENTION": "2h"})
		})
	}
}

// playDeaths checks each digest against the deaths that no earlier one has counted.
func playDeaths(t *testing.T, r *rig, random *rand.Rand) {
	r.change(J{"schedule": "TZ=UTC Mon-Sun 09:00,09:02,09:06,10:00,17:00", "skip_when_quiet": false})
	owed := map[string]int{}
	die := func(queue string) {
		owed[queue]++
		switch random.IntN(5) {
		case 0:
			r.kill(queue, "Failed")
		case 1:
			r.do("POST /todos/"+r.kill(queue, "Retried")+"/retry", nil)
		case 2: // twice in one instant
			id := r.kill(queue, "Failed twice")
			r.do("POST /todos/"+id+"/retry", nil)
			r.fail(id)
			owed[queue]++
		case 3:
			doomed := r.vend()
			doomed.Push(J{"queue": queue})
			r.do("DELETE /endpoints/"+doomed.Slug, nil)
		case 4: // stamped before the last digest, and committed after it
			id := r.kill(queue, "Late")
			r.exec(`UPDATE deaths SET at = $2 WHERE todo_id = $1`, id, r.Clock.Now().Add(-time.Duration(random.IntN(240))*time.Second))
		}
	}
	const rounds = 14
	for round := range rounds {
		for range random.IntN(4) {
			die([]string{"inbox", "reviews"}[random.IntN(2)])
			r.Clock.Advance(time.Duration(random.IntN(3)) * time.Second)
		}
		if round < rounds-1 && random.IntN(4) == 0 && r.untilDue() > 15*time.Minute {
			says(t, r.dueWithout("deaths"), "Dead letters: unavailable")
			continue
		}
		text := r.next()
		for _, line := range deadLetters.FindAllStringSubmatch(text, -1) {
			n, _ := strconv.Atoi(line[2])
			owed[line[1]] -= n
		}
		if owed["inbox"] != 0 || owed["reviews"] != 0 {
			t.Fatalf("in round %d these were not counted: %v\n%s", round, owed, text)
		}
	}
	r.next()
	r.jump(3 * time.Hour)
	equal(t, "deaths kept once they are told and old", r.Count(`SELECT COUNT(*) FROM deaths`), 0)
}

func TestHalfPastTwoComesOnceOnBothDaylightSavingNights(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.do("DELETE /digests/daily", nil)
		for _, night := range []struct {
			start time.Time
			want  string
		}{
			{time.Date(2019, time.March, 30, 23, 0, 0, 0, time.UTC), "Sun 03:"},
			{time.Date(2019, time.October, 26, 23, 0, 0, 0, time.UTC), "Sun 02:30"},
		} {
			r.jump(r.Clock.Until(night.start))
			r.do("POST /digests", J{"name": "daily", "schedule": "TZ=Europe/Berlin Mon-Sun 02:30", "skip_when_quiet": false})
			says(t, r.sends(func() { r.jump(slices.Repeat([]time.Duration{30 * time.Minute}, 8)...) }), night.want)
			says(t, r.next(), "Mon 02:30")
			r.do("DELETE /digests/daily", nil)
		}
	})
}

func TestADigestSurvivesAnOutageAndARestart(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.kill("inbox", "On Monday")
		r.phone.Status(http.StatusServiceUnavailable)
		refused := r.next()
		r.phone.Status(http.StatusOK)
		equal(t, "the message", r.sends(func() { r.restart(time.Hour); r.jump(time.Hour) }), refused)
		// Nothing else has happened, so but for the downtime the next would not be sent.
		says(t, r.next(), "1 needs attention", "Server down: for 1h", "Since Mon 4 Mar 09:00 UTC. The server was down from Mon 4 Mar 09:00 to 10:00 UTC.")
		r.skips("quiet")
	})
}

func TestDigestsAreOutsideTheBudgetAndNeverCoalesced(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.do("PATCH /sinks/phone", J{"budget": J{"per_hour": 3, "per_minute": 3}})
		r.do("POST /sinks/phone/subscriptions", J{"event_types": []string{"todo.dead_lettered"}})
		r.do("POST /digests", J{"name": "second", "schedule": nine})
		r.jump(r.untilDue() - time.Minute)
		for i := range 5 {
			r.kill("inbox", fmt.Sprint("Death ", i))
			r.settle()
		}
		equal(t, "messages within the budget", len(r.phone.Calls()), 3)
		r.jump(time.Minute)
		titles := []string{r.phone.Nth(4).Str("title"), r.phone.Nth(5).Str("title")}
		equal(t, "past the budget", fmt.Sprint(slices.Sorted(slices.Values(titles))), "[Digest · daily Digest · second]")

		// The two that were held go in one message, and the digests have left room for two more.
		omits(t, r.sends(func() { r.jump(59*time.Minute + time.Second) }), "digest")
		for range 2 {
			says(t, r.sends(func() { r.kill("inbox", "With room"); r.settle() }), "With room")
		}
	})
}

func TestADigestWithNoSinkLosesNothing(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.kill("inbox", "While disabled")
		r.do("PATCH /sinks/phone", J{"enabled": false})
		r.skips("no_sink")
		r.kill("inbox", "While there was none")
		r.do("DELETE /sinks/phone", nil)
		r.skips("no_sink")
		r.phone = r.sink("tablet")
		says(t, r.next(), "inbox: 2 dead letters", "While there was none", "While disabled")
	}, testbed.Settings{"RETENTION": "4d"})
}
