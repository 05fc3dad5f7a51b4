package cli

import (
	"net/http"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func tourScheduling(sh shell) {
	first := sh.id("todo add first --subject pr#1 --priority high")
	sh.run("todo add second --subject pr#1").prints("is waiting in inbox", "its turn")
	later := sh.id("todo add later --subject pr#2 --parallel --not-before 2099-01-31T10:00+01:00")
	sh.run("todo list --state waiting").prints("waiting (subject)", "waiting (scheduled, until 2099-01-31T09:00:00Z)").hides(first)
	sh.run("todo list --subject pr#1").prints("first", "second", "pr#1").hides(later)
	sh.run("todo show", later).prints("its start time", "2099-01-31T09:00:00Z", "pr#2", "Parallel", "normal")

	token := sh.json("todo claim", first).Get("lease_token").Str
	sh.run("todo release --delay 2d --lease-token", token, first).fails(exitRefused, "--delay")
	sh.run("todo release --delay 40m --lease-token", token, first).prints("its worker asked for, until")
	sh.run("todo retry", first).prints("is pending")
	token = sh.json("todo claim", first).Get("lease_token").Str
	sh.run("todo fail --no-retry --lease-token", token, first).prints("dead letter")
	sh.run("todo retry --state dead_letter --subject pr#2").prints("Retried 0 todos.")
	sh.run("todo retry --state dead_letter --endpoint agent --queue inbox --search FIRST").prints("Retried 1 todo.")
	sh.run("todo cancel --state waiting").prints("Canceled 2 todos.")
	sh.run("todo cancel --state pending --subject pr#1").prints("Canceled 1 todo.")

	sh.run("endpoint show").prints("30 runs an hour")
	sh.run("endpoint change --max-subject-claims-per-hour 7").prints("7 runs an hour")
	sh.run("endpoint change --max-attempts 5").prints("7 runs an hour")
	sh.run("endpoint change --max-subject-claims-per-hour 0").prints("Cap per subject").hides("runs an hour")
}

func TestStatusNamesASubjectAtItsCap(t *testing.T) {
	sh, _ := local(t)
	webhook := sh.json("endpoint vend agent --source github --trust bot --max-subject-claims-per-hour 1").Get("webhook")
	for _, action := range []string{"opened", "reopened"} {
		body := testbed.Bytes(testbed.J{"action": action, "sender": testbed.J{"login": "bot"}, "repository": testbed.J{"full_name": "acme/api"},
			"issue": testbed.J{"number": 7, "user": testbed.J{"login": "bot"}}}, true)
		testbed.Send(t, http.MethodPost, webhook.Get("ingest_url").Str, body, testbed.GitHub(webhook.Get("signing_secret").Str, "issues", body)...).OK()
	}
	sh.run("todo complete", sh.json("todo claim").Get("todo.id").Str).prints()
	until := sh.json("todo list --state waiting").Get("todos.0.not_before").Time().Format(time.RFC3339)
	sh.run("status").prints("A possible loop on agent: at its cap of 1 run an hour, until "+until+". Subject: github:acme/api#7", "WAITING")
}

func TestNothingActsOnManyTodosByAccident(t *testing.T) {
	sh, _ := local(t)
	sh.run("endpoint vend agent").prints()
	id := sh.id("todo add x")
	for line, word := range map[string]string{
		"todo cancel":                             "--state",
		"todo retry --endpoint agent":             "--state",
		"todo cancel --state pending --subject=":  "--subject is empty",
		"todo cancel --state pending --search=":   "--search is empty",
		"todo retry --state dead_letter --queue=": "--queue is empty",
		"todo cancel --state pending " + id:       "either it or the ID",
		"todo retry --subject x " + id:            "either it or the ID",
		"todo add x --not-before soon":            "such as 2h",
		"todo add x --not-before=":                "--not-before is empty",
	} {
		sh.run(line).fails(exitUsage, word)
	}
	sh.run("todo retry --state pending").fails(exitRefused, "dead_letter")
	equal(t, sh.json("todo list").Get("todos.#.state").Raw, `["pending"]`)
}

func TestATimeIsReadAsPeopleTypeIt(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	now := time.Date(2030, 3, 30, 12, 0, 0, 0, berlin) // the clocks go forward in the night
	for written, want := range map[string]string{
		"2h": "03-30 13:00", " in 90 minutes": "03-30 12:30", "+1d": "03-31 11:00",
		"17:30": "03-30 16:30", "5:30 pm": "03-30 16:30", "9:00": "03-31 07:00", "17:30 UTC": "03-30 17:30",
		"Tomorrow at 9am": "03-31 07:00", "tomorrow": "03-30 23:00", "today 09:00": "03-30 08:00",
		"2030-07-01": "06-30 22:00", "2030-07-01 09:00": "07-01 07:00", "2030-07-01t09:00:00.5z": "07-01 09:00", "2030-07-01 09:00:00 -0400": "07-01 13:00",
		"": "", "9": "", "soon": "", "25:00": "", "2030-02-30": "", "01/07/2030": "", "-2h": "", "9:00 EST": "",
	} {
		var got string
		if at, err := parseMoment(written, now); err == nil {
			got = at.UTC().Format("01-02 15:04")
		}
		if got != want {
			t.Errorf("%q is %q, want %q", written, got, want)
		}
	}
}

func FuzzMoment(f *testing.F) {
	for _, seed := range []string{"2h", "tomorrow 9am", "2030-01-31T09:00:00+01:00"} {
		f.Add(seed)
	}
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, written string) {
		at, err := parseMoment(written, now)
		if err != nil {
			return
		}
		if again, err := parseMoment(at.Format(time.RFC3339Nano), now); err != nil || !again.Equal(at) {
			t.Errorf("%q is %v, which reads back as %v, %v", written, at, again, err)
		}
	})
}
