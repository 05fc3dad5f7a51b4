package cli

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

func tourPresence(sh shell) {
	sh.run("endpoint presence").prints("is in, because it has no shift")
	sh.run("endpoint clock-out agent --for 30m").prints("is out, because its owner clocked it out", "Until")
	sh.run("endpoint list").prints(" out ")
	id := sh.id("todo add waiting")
	sh.run("todo claim --only-if-in").fails(exitEmpty, "is out")
	sh.run("endpoint clock-in --for 9h").fails(exitRefused, "8h")
	sh.run("endpoint clock-in").prints("is in")

	sh.run("endpoint rings").prints("No rings.")
	hangUp := listen(sh.t, sh.json("endpoint rotate-token agent").Get("mcp_json.mcpServers.switchboard"))
	var ring string
	testbed.Eventually(sh.t, "a ring", func() bool {
		ring = sh.json("endpoint rings agent").Get("rings.0.id").Str
		return ring != ""
	})
	hangUp()
	sh.run("endpoint ack agent", ring).prints("Acknowledged")
	sh.run("endpoint ack agent rg_0").fails(exitRefused, "not_found")
	sh.run("endpoint rings").prints(ring, "acknowledged", "attach", id)
	sh.run("endpoint rings --unheard").prints("No rings.")

	sh.run("endpoint pause agent").prints("is paused", "endpoint resume agent-")
	sh.run("todo claim").fails(exitEmpty, "is paused")
	sh.run("todo claim", id).fails(exitRefused, "is paused")
	sh.run("endpoint change --max-claims-per-hour 1").prints("paused, capped", "Capped until")
	sh.run("endpoint presence").prints("It is paused", "It is at its hourly cap")
	sh.run("endpoint resume").prints("is capped")
	sh.run("todo claim").fails(exitEmpty, "cap of 1")
	sh.run("endpoint change --max-claims-per-hour 0").prints("live").hides("per hour")
	sh.run("todo claim --only-if-in").prints("sbl_")
}

// listen opens the event stream of a server in an MCP configuration.
func listen(t *testing.T, server gjson.Result) (hangUp func()) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.Get("url").Str, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header = http.Header{"Accept": {"text/event-stream"}, "Authorization": {server.Get("headers.Authorization").Str}}
	response, err := testbed.Client.Do(request) //nolint:bodyclose // hangUp closes it
	if err != nil {
		t.Fatal(err)
	}
	return func() { _ = response.Body.Close() }
}

// liveIn sets TZ, and the target of the system's link.
func liveIn(t *testing.T, tz, link string) {
	t.Helper()
	t.Setenv("TZ", tz)
	before := localtime
	t.Cleanup(func() { localtime = before })
	if localtime = filepath.Join(t.TempDir(), "localtime"); link != "" {
		if err := os.Symlink(link, localtime); err != nil {
			t.Skip(err)
		}
	}
}

func TestAShiftWithNoZoneGetsThePersonsOwn(t *testing.T) {
	sh, _ := local(t)
	sh.run("endpoint vend agent").prints()
	const tokyo = "/usr/share/zoneinfo/Asia/Tokyo"
	for _, c := range []struct{ tz, link, shift, zone string }{
		{"Europe/Berlin", tokyo, "", "Europe/Berlin"},
		{":Europe/Berlin", "", "", "Europe/Berlin"},
		{":" + tokyo, "", "", "Asia/Tokyo"},
		{"", "../usr/share/zoneinfo/posix/Asia/Tokyo", "", "Asia/Tokyo"},
		{":/etc/localtime", tokyo, "", "Asia/Tokyo"},
		{"Europe/Berlin", "", "TZ=America/Lima ", "America/Lima"},
		{"", "", "TZ=America/Lima ", "America/Lima"},
		{"CET-1CEST,M3.5.0,M10.5.0/3", "", "", "UTC"},
		{"", "", "", "UTC"},
	} {
		liveIn(t, c.tz, c.link)
		changed := sh.run("endpoint change --shift", c.shift+"mon-fri 9:00-17:00").prints("TZ=" + c.zone + " Mon-Fri 09:00-17:00")
		equal(t, strings.Contains(changed.stderr, "in UTC"), c.zone == "UTC")
	}
}

func TestAChangeKeepsTheShiftAndTheCapUnlessItClearsThem(t *testing.T) {
	sh, _ := local(t)
	liveIn(t, "Asia/Tokyo", "")
	const both = "[shift,max_claims_per_hour]"
	want := `["TZ=Asia/Tokyo daily 09:00-17:00",3]`
	equal(t, sh.json("endpoint vend agent --shift 09:00-17:00 --max-claims-per-hour 3").Get(both).Raw, want)
	equal(t, sh.json("endpoint change --max-attempts 2").Get(both).Raw, want)
	sh.run("endpoint presence").prints("because of its shift", "Until", "Asia/Tokyo")
	sh.run("endpoint change --shift 09:00").fails(exitRefused, "shift", "a valid example")
	equal(t, sh.json("endpoint change --shift=").Get(both).Raw, "[3]")
}

func TestAClockOutOutlastsTheShift(t *testing.T) {
	at := dbtest.SQLite(t)
	t.Setenv("SWITCHBOARD_DATA_DIR", at.Dir)
	sh, bed := shell{t: t}, testbed.New(t, at)
	bed.Clock.Advance(bed.Clock.Until(bed.Clock.Now().Truncate(24 * time.Hour).Add(32 * time.Hour))) // 08:00 tomorrow
	bed.Start()
	liveIn(t, "UTC", "")
	sh.run("endpoint vend agent").prints()
	sh.run("endpoint change --shift 07:00-17:00").prints()
	sh.run("endpoint clock-out agent").prints("Override ends", "T17:00:00Z")
	sh.run("endpoint clock-out agent --for 14d").prints("Override ends", bed.Clock.Now().UTC().AddDate(0, 0, 14).Format(time.RFC3339))
}
