package cli

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

func tourDigests(sh shell) {
	notes := testbed.NewReceiver(sh.t)
	notes.Status(http.StatusOK)
	sh.with(goodToken).run("connection add notes --cairn", notes.URL).prints("cairn", "--cairn notes").hides(goodToken)
	sh.with(goodToken).run("connection rotate notes").prints("Rotated")
	sh.run("connection test notes").prints("answers as it should")
	sh.run("sink add phone --connection notes").fails(exitRefused, "cairn")

	sh.run("digest list").prints("No digests.")
	sh.run("digest add daily --schedule 25:00").fails(exitRefused, "schedule", "a valid example")
	sh.run("digest add daily --schedule 09:00 --queues inbox --cairn notes --cairn-ttl 2d --age-threshold 30m --send-when-quiet").
		prints("notes, kept for 2d", "30m", "none yet", "no sink")
	const settings = "[queues,cairn_connection,skip_when_quiet]"
	equal(sh.t, sh.json("digest change daily --age-threshold 2h").Get(settings).Raw, `[["inbox"],"notes",false]`)
	sh.run("connection delete notes").fails(exitRefused, "daily")
	equal(sh.t, sh.json("digest change daily --queues= --cairn= --send-when-quiet=false").Get(settings).Raw, `[[],true]`)
	sh.run("digest change daily --sinks nobody").fails(exitRefused, "sinks")
	sh.run("digest list").prints("daily 09:00", "none yet")
	sh.run("digest show daily").prints("2h")

	preview := sh.json("digest preview daily")
	sh.run("digest preview daily").prints(preview.Get("text").Str)
	sh.run("digest preview daily --markdown").prints(preview.Get("markdown").Str)
	sh.run("digest delete daily").prints("Deleted")
	sh.run("connection delete notes").prints("Deleted")
}

func TestADigestsTimesAreShownInThePersonsZone(t *testing.T) {
	at := dbtest.SQLite(t)
	t.Setenv("SWITCHBOARD_DATA_DIR", at.Dir)
	sh, bed := shell{t: t}, testbed.New(t, at)
	bed.Start()
	liveIn(t, "Asia/Tokyo", "")

	added := sh.run("digest add daily --schedule 09:00").prints("TZ=Asia/Tokyo daily 09:00", "Next, in Asia/Tokyo")
	equal(t, strings.Count(added.stdout, " 09:00 JST\n"), 3)
	changed := sh.run("digest change daily --schedule", "TZ=UTC 09:00").prints("TZ=UTC daily 09:00")
	equal(t, strings.Count(changed.stdout, " 18:00 JST\n"), 3)

	sh.with(goodToken).run("sink add phone --gotify", newGotify(t).URL).prints()
	bed.Advance(24 * time.Hour)
	testbed.Eventually(t, "a run", func() bool {
		bed.Advance(time.Second)
		return sh.json("digest show daily").Get("last_run").Exists()
	})
	sh.run("digest show daily").prints("JST: quiet, so not sent").hides("nobody is told")
	sh.run("sink change phone --disable").prints()
	sh.run("digest show daily").prints("disabled, so nobody is told")
}
