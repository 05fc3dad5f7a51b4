package outbox_test

import (
	"flag"
	"maps"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/test/testbed"
)

// TestMain makes the property test the same on every run. To search further,
// pass -rapid.seed=0 -rapid.checks=1000.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"seed": "1", "checks": "4", "steps": "30", "nofailfile": "true"} {
		if err := flag.Set("rapid."+name, value); err != nil {
			panic(err)
		}
	}
	outbox.IDsAtOnce = 400
	os.Exit(m.Run())
}

// storm is one person's run of events and mishaps.
type storm struct {
	*rig
	webhook            forge
	perHour, perMinute int
	raised             map[string]int
	// repeats is set once a message may have been shown without that being recorded.
	repeats bool
}

func TestEveryEventIsAccountedForWithinTheBudget(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		rapid.Check(r.T, func(t *rapid.T) {
			r.newPerson()
			s := &storm{
				rig: r, webhook: r.forge(), raised: map[string]int{},
				perHour: rapid.IntRange(3, 12).Draw(t, "per_hour"), perMinute: rapid.IntRange(1, 4).Draw(t, "per_minute"),
			}
			r.change(J{"budget": J{"per_hour": s.perHour, "per_minute": s.perMinute}})
			t.Repeat(map[string]func(*rapid.T){
				"": s.checkBudget, "events": s.events, "wait": s.wait, "the sink changes": s.weather, "during a send": s.duringASend,
			})
			r.phone.status(http.StatusOK)
			r.jump(time.Hour, time.Hour, time.Hour, time.Hour)
			s.checkBudget(t)
			s.checkAccounts(t)
		})
	})
}

func (s *storm) events(t *rapid.T) {
	for range rapid.IntRange(1, 3).Draw(t, "events") {
		kind := rapid.SampledFrom([]string{"owner.notify", "todo.dead_lettered", "delivery.quarantined"}).Draw(t, "type")
		s.raised[kind]++
		switch kind {
		case "owner.notify":
			s.say(rapid.SampledFrom([]string{"a", "b"}).Draw(t, "title"), rapid.SampledFrom([]string{"low", "normal", "high"}).Draw(t, "severity"))
		case "todo.dead_lettered":
			s.fail(s.endpoint.Push())
		default:
			s.webhook.quarantine(s.raised[kind])
		}
	}
}

func (s *storm) wait(t *rapid.T) {
	s.jump(time.Duration(rapid.SampledFrom([]int{31, 5, 60, 600, 3600, 90000}).Draw(t, "seconds")) * time.Second)
}

func (s *storm) weather(t *rapid.T) {
	s.phone.status(rapid.SampledFrom([]int{200, 503, 200, 502, 401}).Draw(t, "status"))
}

func (s *storm) duringASend(t *rapid.T) {
	release := s.phone.hang()
	s.Advance(rapid.SampledFrom([]time.Duration{time.Minute, 0, time.Hour}).Draw(t, "first wait"))
	s.events(t)
	testbed.Eventually(s.T, "a call hangs, or none is due", func() bool { return s.phone.hanging() || s.idle() })
	s.events(t)
	if rapid.IntRange(0, 2).Draw(t, "ending") < 2 {
		release()
		return
	}
	s.repeats = true
	s.crash(release)
}

func (s *storm) checkBudget(t *rapid.T) {
	s.settle()
	shown := s.phone.shown()
	for window, limit := range map[time.Duration]int{time.Hour: s.perHour, time.Minute: s.perMinute} {
		for i := limit; i < len(shown); i++ {
			if span := shown[i].at.Sub(shown[i-limit].at); span < window {
				t.Fatalf("%d messages in %v, with a budget of %d in %v", limit+1, span, limit, window)
			}
		}
	}
}

func (s *storm) checkAccounts(t *rapid.T) {
	counted, sent, told := map[string]int{}, 0, 0
	for _, row := range s.rows("").Array() {
		count := int(row.Get("count").Int())
		counted[row.Get("event_type").Str] += count
		switch row.Get("state").Str {
		case "sent":
			sent += count
		case "partial", "undeliverable":
		default:
			t.Fatalf("a row never ended: %s", row.Raw)
		}
	}
	if !maps.Equal(counted, s.raised) {
		t.Fatalf("the rows count %v, want %v", counted, s.raised)
	}
	for _, m := range s.phone.shown() {
		told += eventsIn(m)
	}
	if told < sent || told > sent && !s.repeats {
		t.Fatalf("%d events are recorded as sent, and the sink was told of %d:\n%s", sent, told, allText(s.phone.shown()))
	}
}

var statedCount = regexp.MustCompile(`(\d+) (more alerts|deliveries|times)`)

// eventsIn is how many events a reader would take a message to stand for.
func eventsIn(m message) int {
	match := statedCount.FindStringSubmatch(m.title + "\n" + m.text)
	if match == nil {
		return 1
	}
	n, _ := strconv.Atoi(match[1])
	return n
}
