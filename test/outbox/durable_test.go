package outbox_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestARolledBackDeadLetterLeavesNoRow(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		id := r.endpoint.Push()
		lease := r.claim(id)
		// The row is written, and only then does the commit fail.
		r.exec(`CREATE TABLE trap (id INTEGER PRIMARY KEY, other INTEGER REFERENCES trap DEFERRABLE INITIALLY DEFERRED)`)
		const spring, trigger = `INSERT INTO trap VALUES (1, 2);`, `CREATE TRIGGER spring AFTER INSERT ON notifications FOR EACH ROW `
		if r.At.URL == "" {
			r.exec(trigger + `BEGIN ` + spring + ` END`)
		} else {
			r.exec(`CREATE FUNCTION spring() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN `+spring+` RETURN NULL; END'`, trigger+`EXECUTE FUNCTION spring()`)
		}
		if answer := r.owner("POST /todos/"+id+"/fail", lease); answer.Status < 500 {
			r.T.Fatalf("the commit did not fail: %s", answer.Raw)
		}
		r.jump(time.Second)
		r.owner("GET /todos/"+id, nil).Has(J{"state": "claimed"})
		r.rows("").Has(J{"#": 0})
		r.phone.shows(0)

		r.exec(`INSERT INTO trap VALUES (2, NULL)`)
		r.owner("POST /todos/"+id+"/fail", lease).Has(J{"dead_letter": true})
		r.settle()
		r.phone.shows(1)
	})
}

func TestReplicasDeliverEachRowOnce(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		const n = 24
		r.change(J{"budget": J{"per_hour": 100, "per_minute": 100}})
		ids, leases := make([]string, n), make([]J, n)
		for i := range ids {
			ids[i] = r.endpoint.Push(J{"title": fmt.Sprint("<", i, ">")})
			leases[i] = r.claim(ids[i])
		}
		together(n, func(i int) {
			r.endpoint.Owner.On(r.Replica(i)).Do("POST /todos/"+ids[i]+"/fail", leases[i]).Refused("")
		})
		r.jump(time.Second, time.Hour)
		r.phone.shows(n)
		for i := range n {
			equal(t, fmt.Sprint("messages about todo ", i), strings.Count(allText(r.phone.shown()), fmt.Sprint("<", i, ">")), 1)
		}
		r.rows("state=sent").Has(J{"#": n})
		equal(t, "counted as sent", r.Sum(`notifications_total{kind="gotify",outcome="sent"}`), n)
	})
}

func TestASinkThatWasDownForAnHourGetsEverything(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		var titles []string
		for i, status := range []int{503, 500, 429, 408, 502, 504} {
			r.phone.status(status)
			titles = append(titles, fmt.Sprint("job ", i))
			r.kill(titles[i])
			r.jump(5*time.Minute, 5*time.Minute)
		}
		r.rows("state=pending").Has(J{"#": len(titles)})

		r.phone.status(http.StatusOK)
		r.jump(10*time.Minute, 10*time.Minute)
		r.phone.shows(len(titles))
		for _, title := range titles {
			equal(t, "messages about "+title, strings.Count(allText(r.phone.shown()), title), 1)
		}
		r.rows("state=sent").Has(J{"#": len(titles)})
	})
}

func TestAServerThatDiesBeforeItSendsDeliversAfterItsRestart(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		// A send is recorded before it is made, so none can begin.
		mend := r.Break("sends")
		r.kill("the job")
		r.stop()
		r.phone.shows(0)
		mend()
		r.start()
		r.jump(0)
		says(t, r.phone.shows(1), "the job")
	})
}

func TestASendThatACrashInterruptsIsRepeatedAndCounted(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.change(J{"budget": J{"per_minute": 2}})
		release := r.phone.hang()
		r.fail(r.endpoint.Push(J{"title": "the job"}))
		r.phone.awaitHang()
		r.crash(release)
		r.rows("").Has(J{"#.state": []string{"pending"}})

		r.jump(afterCrash)
		says(t, r.phone.shows(2), "the job")
		r.kill("one too many")
		r.phone.shows(2)
		r.rows("").Has(J{"#.state": []string{"pending", "sent"}})
	})
}

func TestAShutdownLosesNoMessageThatIsOnItsWay(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		release := r.phone.hang()
		r.fail(r.endpoint.Push(J{"title": "the job"}))
		r.phone.awaitHang()
		r.stop()
		release()
		r.start()
		r.rows("").Has(J{"#.state": []string{"pending"}})
		r.jump(5 * time.Second)
		says(t, r.phone.shows(2), "the job")
		r.rows("").Has(J{"#.state": []string{"sent"}})
	})
}

func TestASinkThatHangsDelaysNothingElse(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		stuck, f, tablet := r.person, r.forge(), r.sink("tablet")
		r.newPerson()
		other := r.person

		r.person = stuck
		release := stuck.phone.hang()
		r.say("again", "high")
		stuck.phone.awaitHang()
		r.say("again", "high")
		r.say("again", "high")
		f.quarantine(1)
		r.fail(f.todo(2))
		r.person = other
		r.fail(r.endpoint.Push())
		testbed.Eventually(t, "other sinks are told", func() bool {
			return len(other.phone.shown()) == 1 && strings.Contains(allText(tablet.shown()), "Dead letter")
		})
		stuck.phone.shows(1)

		release()
		r.settle()
		r.person = stuck
		stuck.phone.shows(3)
		r.rows("sink=phone&state=sent").Has(J{`#(event_type=="owner.notify")#.count`: []int{2, 1}})
	})
}

func TestACallThatHangsTimesOutAndIsRepeated(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		release := r.phone.hang()
		r.say("news", "normal")
		r.phone.awaitHang()
		r.Advance(20 * time.Second)
		r.settle()
		r.rows("").Has(J{"0.state": "pending", "0.last_error": "timeout"})
		release()
		r.jump(5 * time.Second)
		r.rows("").Has(J{"0.state": "sent", "0.attempts": 2, "0.last_error": nil})
	})
}

func TestRetriesDoubleFromFiveSecondsToTenMinutesForADay(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.phone.status(http.StatusServiceUnavailable)
		end := r.Clock.Now().Add(day)
		r.kill("the job")
		for i, seconds := range []int{5, 10, 20, 40, 80, 160, 320, 600, 600} {
			r.jump(time.Duration(seconds-1) * time.Second)
			equal(t, "calls before the wait is over", len(r.phone.calls()), i+1)
			r.jump(time.Second)
			equal(t, "calls after it", len(r.phone.calls()), i+2)
		}
		// One jump would be a server that was off, which starts the day again.
		for r.Clock.Until(end) > time.Second {
			r.jump(min(r.Clock.Until(end)-time.Second, time.Hour))
		}
		r.rows("").Has(J{"0.state": "pending"})
		r.jump(10 * time.Minute)
		r.rows("").Has(J{"0.state": "undeliverable", "0.last_error": "http_503"})

		r.owner("POST /notifications/"+r.rows("").Str("0.id")+"/retry", nil).OK()
		r.jump(5 * time.Second)
		r.rows("").Has(J{"0.state": "pending", "0.attempts": 2})
	})
}

func TestARefusalIsUndeliverableAtOnceAndOpenToARetry(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		statuses := []int{204, 302, 400, 401, 404}
		for _, status := range statuses {
			r.phone.status(status)
			r.kill(fmt.Sprint("job ", status))
			r.rows("state=undeliverable").Has(J{"0.last_error": fmt.Sprint("http_", status), "0.attempts": 1, "0.sink": "phone"})
		}
		r.phone.status(http.StatusOK)
		r.jump(slowRetry - time.Second)
		equal(t, "calls", len(r.phone.calls()), len(statuses))

		retry := "POST /notifications/" + r.rows("").Str("0.id") + "/retry"
		r.servers[0].Owner().Do(retry, nil).Refused("not_found")
		r.owner(retry, nil).OK()
		r.settle()
		says(t, r.phone.shows(2), "4 dead letters")
		says(t, r.phone.shown()[0], "Dead letter", "job 404")
		r.owner(retry, nil).Refused("conflict")
		r.rows("state=sent").Has(J{"#": len(statuses)})
	})
}

func TestWhatAppriseDoesNotConfirmIsNeverSent(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		apprise := testbed.NewReceiver(t)
		r.owner("POST /connections", J{"name": "relay", "kind": "apprise", "account_key": apprise.URL}).OK()
		r.owner("POST /sinks", J{"name": "relay", "connection": "relay", "options": J{"config_key": "ops"}}).OK()
		for _, status := range []int{http.StatusNoContent, http.StatusFailedDependency} {
			apprise.Status(status)
			r.kill("the job")
			r.jump(time.Minute, time.Minute, time.Minute)
		}
		r.rows("sink=relay").Has(J{"#.state": []string{"partial", "undeliverable"}, "#.attempts": []int{3, 1}})
		equal(t, "calls", len(apprise.Calls()), 4)
	})
}

func TestAMessageThatAlwaysFailsDoesNotHoldUpOthers(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.phone.handle(func(m message) int {
			if strings.Contains(m.text, "poison") {
				return http.StatusInternalServerError
			}
			return http.StatusOK
		})
		r.kill("poison")
		r.jump(slices.Repeat([]time.Duration{10 * time.Minute}, 8)...)
		r.kill("the job")
		r.jump(5 * time.Second)
		says(t, r.phone.shows(1), "the job")
		r.rows("").Has(J{"#.state": []string{"sent", "pending"}})
	})
}

func TestADisabledSinkKeepsWhatItHadAndTakesNothingNew(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.phone.status(http.StatusServiceUnavailable)
		r.kill("before")
		r.change(J{"enabled": false})
		r.phone.status(http.StatusOK)
		r.kill("during")
		r.jump(time.Hour)
		r.phone.shows(0)
		r.change(J{"enabled": true})
		says(t, r.phone.shows(1), "before")
	})
}

func TestADeletedSinkIsNotCalledAgain(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		release := r.phone.hang()
		r.say("on its way", "high")
		r.phone.awaitHang()
		r.say("waiting", "high")
		r.owner("DELETE /sinks/phone", nil).OK()
		release()
		r.kill("after")
		r.rows("").Has(J{"#": 0})
		r.jump(time.Hour)
		r.phone.shows(1)
		equal(t, "rows", r.Count(`SELECT COUNT(*) FROM notifications`), 0)
		equal(t, "errors logged", strings.Count(r.Logs(), "level=ERROR"), 0)
	})
}

func TestOnlyRowsThatEndedArePrunedAfterThirtyDays(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		for _, status := range []int{200, 401, 503} {
			r.phone.status(status)
			r.kill("the job")
		}
		r.change(J{"enabled": false})
		r.jump(30*day - time.Minute)
		r.rows("").Has(J{"#": 3})
		r.jump(time.Hour)
		r.rows("").Has(J{"#.state": []string{"pending"}})
		equal(t, "records of calls", r.Count(`SELECT COUNT(*) FROM sends`), 0)
	})
}
