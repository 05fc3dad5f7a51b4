package digests_test

import (
	"fmt"
	"regexp"
	"testing"
	"time"
)

func TestABadScheduleIsRefusedWithAValidOne(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		for _, bad := range []string{"Mon-Fri 25:00", "TZ=Mars/Olympus Mon-Fri 09:00", "0 9 * *", "Mon-Fri 09:00-17:00", ""} {
			refusal := r.try("POST /digests", J{"name": "bad", "schedule": bad}).Refused("invalid_argument", "schedule")
			example := regexp.MustCompile(`"([^"]+)"$`).FindStringSubmatch(refusal.Message)
			if example == nil {
				t.Fatalf("no example in %q", refusal.Message)
			}
			r.change(J{"schedule": example[1]})
		}
		r.change(J{"schedule": "TZ=Asia/Kolkata Mon,Fri 09:00,17:00"})
		r.try("PATCH /digests/daily", J{"schedule": "Mon-Fri 25:00"}).Refused("invalid_argument", "schedule")
		r.digest().Has(J{"next_runs": []string{"2019-03-04T11:30:00Z", "2019-03-08T03:30:00Z", "2019-03-08T11:30:00Z"}})
	})
}

func TestSettingsAreCheckedAndKeptUntilChanged(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.cairn()
		for _, bad := range []struct {
			field, code string
			value       any
		}{
			{"cairn_ttl", "invalid_argument", "2592001"}, {"cairn_ttl", "invalid_argument", "500ms"},
			{"age_threshold", "invalid_argument", "soon"}, {"queues", "invalid_argument", []string{"a b"}},
			{"cairn_connection", "invalid_argument", "phone"}, {"cairn_connection", "not_found", "nowhere"},
			{"sinks", "not_found", []string{"nowhere"}},
		} {
			r.try("PATCH /digests/daily", J{bad.field: bad.value}).Refused(bad.code, bad.field)
		}
		r.try("POST /sinks", J{"name": "cairn", "connection": "cairn"}).Refused("invalid_argument", "cairn_connection")

		r.kill("inbox", "Before the change")
		r.change(J{"age_threshold": "5400"}).Has(J{
			"schedule": r.digest().Str("schedule"), "age_threshold": "1h 30m", "cairn_connection": "cairn", "cairn_ttl": "7d", "skip_when_quiet": true,
		})
		r.change(J{"cairn_connection": nil, "schedule": "TZ=UTC Tue 07:00"}).Has(J{"cairn_connection": nil})
		equal(t, "until it is due", r.untilDue(), day+time.Hour)
		says(t, r.next(), "Before the change")
	})
}

func TestAnOwnerHasAtMostFiveDigests(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.try("POST /digests", J{"name": "Daily", "schedule": nine}).Refused("conflict")
		for i := range 4 {
			r.do("POST /digests", J{"name": fmt.Sprint("more", i), "schedule": nine})
		}
		sixth := J{"name": "sixth", "schedule": nine}
		r.try("POST /digests", sixth).Refused("ceiling_exceeded", "5")
		r.do("DELETE /digests/daily", nil)
		r.do("POST /digests", sixth)
		r.newPerson()
		r.do("GET /digests", nil).Has(J{"digests.#.name": []string{"daily"}})
	})
}

func TestWhatADigestNamesCannotBeDeleted(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.cairn()
		other := r.sink("other", J{"subscriptions": []J{}})
		r.change(J{"sinks": []string{"Phone"}, "skip_when_quiet": false})
		r.next()
		equal(t, "messages to a sink that is not named", len(other.Calls()), 0)

		named := []string{"DELETE /sinks/phone", "DELETE /connections/cairn"}
		for _, route := range named {
			r.try(route, nil).Refused("conflict", "daily")
		}
		r.do("DELETE /digests/daily", nil)
		for _, route := range named {
			r.do(route, nil)
		}
	})
}
