package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

func TestOneCommandGetsAPhoneWorking(t *testing.T) {
	sh, _ := local(t)
	phone := newGotify(t)
	add := "sink add Phone --gotify " + phone.URL + "/"
	sh.run(add).fails(exitRefused, "missing", "token")
	sh.with("Awrong").run(add).fails(exitRefused, "http_401", "application's token", "run the command again").hides("rotate")
	sh.hasConnections(`[]`)

	sh.with(goodToken).run(add).prints("A test message was sent to phone").hides(goodToken)
	equal(t, lastCall(phone).Get("title").Str, "Test · phone")
	sh.with("Awrong").run(add).fails(exitRefused, "conflict", "connection rotate phone")

	sh.run("endpoint vend agent").prints()
	todo := sh.id("todo add doomed")
	sh.run("todo claim").prints()
	sh.run("todo fail --no-retry", todo).prints()
	equal(t, strings.Contains(phone.Nth(3).Get("message").Str, todo), true)
}

func TestADeletedSinkCanBeAddedAgain(t *testing.T) {
	sh, _ := local(t)
	first, second := newGotify(t).URL, newGotify(t).URL
	again := func(server string) string {
		sh.run("sink delete phone").prints()
		sh.with("Awrong").run("sink add phone --gotify", server).fails(exitRefused, "http_401")
		return sh.with(goodToken).json("sink add phone --gotify", server).Get("[connection,test.ok]").Raw
	}
	sh.with(goodToken).run("sink add phone --gotify", first).prints()
	equal(t, again(first), `["phone",true]`)
	equal(t, again(second), `["phone-2",true]`)

	// A connection that another sink uses keeps its token.
	sh.run("sink add tablet --connection phone").prints()
	equal(t, again(first), `["phone-3",true]`)
	sh.run("sink test tablet").prints()
}

func TestARefusedSinkLeavesNothingAndRepeatsNoSecret(t *testing.T) {
	sh, _ := local(t)
	server := newGotify(t)
	const hidden = "s3cretvalue"
	for _, c := range []struct {
		stdin, line string
		code        int
		word        string
	}{
		{hidden, "add x --topic t --gotify URL", exitRefused, "run the command again"},
		{hidden, "add x --per-hour 99999 --gotify URL", exitRefused, "ceiling_exceeded"},
		{hidden + "\nmore", "add x --gotify URL", exitRefused, "token alone"},
		{goodToken, "add x --gotify URL/message?token=" + hidden, exitRefused, "--gotify"},
		{goodToken, "add x --gotify URL/%zz" + hidden, exitRefused, "--gotify"},
		{goodToken, "add x --gotify http://me:" + hidden + "@127.0.0.1", exitRefused, "--gotify"},
		{goodToken, "add x --gotify URL " + hidden, exitUsage, "too many arguments"},
		{goodToken, "add x --gotify URL --secret-file " + hidden, exitRefused, "file's name"},
		{goodToken, "add x --gotify URL --priority loud=3", exitUsage, "low, normal or high"},
		{goodToken, "add URL?token=" + hidden + " --gotify URL", exitRefused, "name"},
		{"", "add x --ntfy URL/topic?auth=" + hidden, exitUsage, "no query"},
		{"", "add x --ntfy URL", exitUsage, "--topic"},
		{goodKey, "add x --apprise URL/notify/" + hidden, exitRefused, "without /notify"},
		{"json://127.0.0.1/" + hidden, "add x --apprise URL", exitRefused, `scheme "json"`},
		{"", "add x --connection URL/" + hidden, exitRefused, "no such connection"},
		{"", "add x", exitUsage, "gotify"},
		{"", "test URL?token=" + hidden, exitUsage, "list commands"},
	} {
		sh.with(c.stdin).run("sink "+strings.ReplaceAll(c.line, "URL", server.URL)).fails(c.code, c.word).hides(hidden)
	}
	sh.hasConnections(`[]`)
	equal(t, len(server.Calls()), 0)
}

func TestNtfyTakesTheTopicAsPeoplePasteIt(t *testing.T) {
	sh, _ := local(t)
	plain, nested := newNtfy(t, "/").URL, newNtfy(t, "/push/").URL
	for name, flags := range map[string]string{
		"a": plain + "/open", "b": plain + "/open/", "c": plain + " --topic open", "d": plain + "/open --topic open",
		"e": nested + "/push/open", "f": nested + "/push --topic open",
	} {
		equal(t, sh.json("sink add "+name+" --ntfy "+flags).Get("[options.topic,test.ok]").Raw, `["open",true]`)
	}
	sh.run("sink delete a").prints()
	equal(t, sh.json("sink add a --ntfy", plain+"/open").Get("connection").Str, "a")
	sh.run("sink add closed --ntfy", plain+"/closed").fails(exitRefused, "http_403", "use a token")
	sh.with(goodToken).run("sink add closed --ntfy", plain+"/closed").prints()

	sh.run("connection rotate closed").fails(exitRefused, "missing")
	sh.run("sink test closed").prints()
	sh.with("tk_wrong").run("connection rotate closed").prints()
	failed := sh.run("sink test closed --json")
	equal(t, failed.code, exitRefused)
	equal(t, strings.HasPrefix(failed.stdout, `{"ok":false,"error":"http_401"`), true)
}

func TestAChangeKeepsTheOtherOptions(t *testing.T) {
	sh, _ := local(t)
	sh.run("sink add phone --priority low=1 --ntfy", newNtfy(t, "/").URL+"/open").prints()
	equal(t, sh.json("sink change phone --priority high=4").Get("options").Raw, `{"topic":"open","priorities":{"low":1,"high":4}}`)
	sh.with(goodToken).run("connection add home --gotify", newGotify(t).URL).prints()
	equal(t, sh.json("sink change phone --connection home").Get("[kind,options]").Raw, `["gotify",{}]`)
	sh.run("sink change nobody --enable").fails(exitRefused, "no such sink")
}

func TestAppriseTakesAKeyOrURLs(t *testing.T) {
	bed := testbed.New(t, dbtest.SQLite(t))
	t.Setenv("SWITCHBOARD_DATA_DIR", bed.At.Dir)
	bed.Start()
	sh, service := shell{t: t}, newApprise(t)
	sh.with("pover://user@apptoken\r\ntgram://bottoken/1\r\n").run("sink add urls --apprise", service.URL).prints().hides("apptoken")
	equal(t, lastCall(service).Get("urls").Str, "pover://user@apptoken, tgram://bottoken/1")
	sh.run("sink delete urls").prints()

	sh.with("unknown-key").run("sink add team --apprise", service.URL).fails(exitRefused, "sent nothing").hides("unknown-key")
	sh.with(goodKey).run("sink add team --tag all --apprise", service.URL).prints().hides(goodKey)
	sh.with("unknown-key").run("sink change team --ask-key").prints("all")
	sh.run("sink test team").fails(exitRefused, "http_204")
	sh.run("sink delete team").prints()
	sh.run("sink add team --connection team").fails(exitRefused, "configuration key")
	sh.with(goodKey).run("sink add team --connection team").prints()

	sh.run("sink change team --tag nobody --type normal=info").prints("normal=info")
	sh.run("sink test team").fails(exitRefused, "not confirmed")
	sh.run("endpoint vend agent").prints()
	sh.run("notify hello").prints()
	testbed.Eventually(t, "three tries", func() bool {
		bed.Advance(time.Second)
		return sh.json("notification list --state partial").Get("notifications.#").Int() == 1
	})
	sh.run("notification list").prints("not confirmed").hides("partial")
}

func TestQuietHoursGetThePersonsZoneAndShowInStatus(t *testing.T) {
	sh, _ := local(t)
	liveIn(t, "Asia/Tokyo", "")
	sh.with(goodToken).run("sink add phone --quiet-hours 22:00-07:00 --quiet-except high --gotify", newGotify(t).URL).
		prints("TZ=Asia/Tokyo", "22:00-07:00 (high is still sent)")
	sh.run("sink change phone --quiet-except loud").fails(exitRefused, "low, normal or high")

	// One of the two halves of a day is now, whatever the clock says.
	var statuses strings.Builder
	for _, hours := range []string{"00:00-13:00", "12:00-01:00"} {
		sh.run("sink change phone --quiet-hours", hours).prints()
		statuses.WriteString(sh.run("status").prints().stdout)
	}
	equal(t, strings.Contains(statuses.String(), "phone: 0 alerts held until"), true)
	equal(t, sh.json("sink change phone --quiet-hours=").Get("[quiet_hours,quiet_except]").Raw, `["high"]`)
}
