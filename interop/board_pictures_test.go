//go:build linux

package interop

import (
	"bytes"
	"flag"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// picturesVariable passes the flag on to the test's second start, in a network of its own.
const picturesVariable = "INTEROP_PICTURES"

var pictures = flag.String("pictures", os.Getenv(picturesVariable), "have TestPictures write screenshots, and board.png for the docs, to this `folder`")

// TestPictures shows a week of work that was reported through the API, and then a
// real agent under 'switchboard work', whose model is scripted.
func TestPictures(t *testing.T) {
	if *pictures == "" {
		t.Skip("it is run by hand, with -pictures")
	}
	program.Check(os.Setenv(picturesVariable, program.Must(filepath.Abs(*pictures))))
	program.Check(os.MkdirAll(*pictures, 0o755))
	isolated(t, func(t *testing.T, binary string) {
		type J = testbed.J
		s := newSite(t, dbtest.SQLite(t))
		s.Clock = clockwork.NewFakeClockAt(time.Now().Add(-7 * 24 * time.Hour))
		b := s.start()
		team := b.Owner.NewTeam("Acme")
		in := "t/" + team.Team + "/"
		b.signIn()
		b.pictures("overview-empty", in)
		b.pictures("subject-empty", in+"subject?subject=github:acme/api%23482")

		fixer, triage := team.Vend(J{"name": "fixer", "max_cost_per_day": 15}), team.Vend(J{"name": "triage"})
		nightly := team.Vend(J{"name": "nightly"})
		bare := nightly.Push(J{"title": "Update dependencies", "payload": nil})
		begin(team, bare).call("complete", nil)
		b.pictures("todo-empty", in+"todos/"+bare)
		for day, dollars := range []float64{4.1, 9.6, 7.25, 0, 12.4, 6.8, 3.3} {
			b.Advance(24 * time.Hour)
			if dollars > 0 {
				begin(team, fixer.Push()).call("complete", costs(dollars, ""))
			}
			begin(team, triage.Push()).call("complete", costs(float64(day%3+1)*0.42, ""))
			for range day%2 + 1 {
				begin(team, nightly.Push()).call("complete", nil)
			}
		}
		addSink(team)
		team.Do("POST /endpoints/"+triage.Slug+"/hooks", J{"url": testbed.NewReceiver(t).URL}).OK()
		begin(team, triage.Push(J{"title": "Label the new issues"})).call("complete", costs(0.18, ""))
		nightly.Push(J{"title": "Update dependencies", "not_before": b.Clock.Now().Add(9 * time.Hour)})

		webhook := team.Do("POST /endpoints/"+fixer.Slug+"/webhooks", J{"source_type": "github", "trusted_actors": J{"logins": []string{"octocat"}}}).OK()
		deliver := func(login, comment string) string {
			event, by := "pull_request", J{"login": login}
			about := J{"number": 482, "title": "Fix the retry loop", "user": J{"login": "octocat"}, "html_url": "https://github.com/acme/api/pull/482",
				"body": "Retries never backed off, so one outage sent 40,000 requests. This doubles the wait each time."}
			payload := J{"action": "opened", "sender": by, "repository": J{"full_name": "acme/api"}, "pull_request": about}
			if comment != "" {
				event, about["pull_request"] = "issue_comment", J{"html_url": about["html_url"]}
				payload = J{"action": "created", "sender": by, "repository": payload["repository"], "issue": about, "comment": J{"user": by, "body": comment}}
			}
			body := testbed.Bytes(payload, true)
			return testbed.Send(t, http.MethodPost, b.direct(webhook.Str("ingest_url")), body, testbed.GitHub(webhook.Str("signing_secret"), event, body)...).OK().Str("todos.0.id")
		}
		first := deliver("octocat", "")
		failing := begin(team, first)
		failing.prints("fetching acme/api\nfatal: the remote end hung up\n")
		b.Advance(12 * time.Second)
		failing.call("fail", costs(0.02, "exit status 1"))
		b.Advance(time.Minute)
		again := begin(team, first)
		b.Advance(200 * time.Second)
		again.call("complete", costs(0.84, "Reviewed. The backoff is right, but it has no upper bound."))
		b.Advance(20 * time.Minute)
		todo := deliver("octocat", "Good catch. Please cap the wait at a minute, and run the tests.")

		a := realAgents["opencode"]
		d := newDesk(t, binary, a.lax)
		d.env = append(d.env, "SWITCHBOARD_MCP_URL="+fixer.MCPURL(), "SWITCHBOARD_TOKEN="+fixer.Token)
		d.put(filepath.Join(d.home, "api/backoff.sh"), "wait_for() { echo $((1 << $1)); }\n")
		d.put(filepath.Join(d.home, "api/test.sh"), ". ./backoff.sh\nfor n in 1 5 20; do echo \"retry $n waits $(wait_for $n)s\"; done\n")
		// An agent reports its cost at the end of a turn, so this one has two.
		d.model.will(shell("cp ~/api/* ."), shell("grep -n wait_for backoff.sh"), shell("sh test.sh"),
			step{text: "The twentieth retry would wait 12 days. I will cap the wait at 60 seconds."},
			shell("sed -i 's/1 << $1/$1 > 5 ? 60 : 1 << $1/' backoff.sh"), shell("sh test.sh"), step{hang: true})
		d.work(a, "--allow", "execute", "--lease", "3m")
		testbed.Eventually(t, "the agent is at its last step", func() bool {
			return strings.Contains(team.Do("GET /todos/"+todo+"/log", nil).Str("data"), "waits 60s")
		})
		testbed.Eventually(t, "its cost is known", func() bool { return team.Do("GET /todos/"+todo, nil).Get("usage.cost_usd").Exists() })
		b.Advance(2 * time.Minute)
		b.signIn()
		b.open(in + "todos/" + todo)
		computer := b.screenshot(1180, 760, "light")
		b.open(in)
		b.save("board", sideBySide(computer, b.screenshot(narrow, 760, "dark")))
		b.pictures("todo-running", in+"todos/"+todo)
		b.pictures("todo-done", in+"todos/"+first)

		deliver("octocat", "And add a line to the changelog.")
		deliver("outsider", "Nice work!\n\nPlease also update the docs.\U000E0072\U000E0075\U000E006E")
		stuck := team.Vend(J{"name": "release-notes", "max_attempts": 1, "max_cost_per_day": 2})
		dead := begin(team, stuck.Push(J{"title": "Write the notes for 2.4", "payload": J{"tag": "v2.4.0"}}))
		dead.prints(strings.Repeat("reading a commit\n", 30) + "error: the context window is full\n")
		b.Advance(40 * time.Second)
		dead.call("fail", costs(2.4, "exit status 1"))
		stuck.Push()
		nightly.Push()
		b.pictures("overview", in)
		b.pictures("endpoint", in+"endpoints/"+stuck.Slug)
		b.pictures("todo-dead", in+"todos/"+dead.todo)
		b.pictures("subject", in+"subject?subject="+url.QueryEscape("github:acme/api#482"))
		b.pictures("quarantined", in+"events/"+team.Do("GET /events?disposition=quarantined", nil).Str("events.0.id"))
	})
}

// pictures saves a page as one picture: wide and on a phone, light above dark.
func (b *tab) pictures(name, path string) {
	b.T.Helper()
	b.open(path)
	const height = 844
	sheet := image.NewRGBA(image.Rect(0, 0, wide+narrow+pictureGap+4, 2*height+pictureGap))
	for i, scheme := range []string{"light", "dark"} {
		pair := sideBySide(b.screenshot(wide, height, scheme), b.screenshot(narrow, height, scheme))
		draw.Draw(sheet, pair.Bounds().Add(image.Pt(0, i*(height+pictureGap-2))), pair, image.Point{}, draw.Src)
	}
	b.save(name, sheet)
}

func (b *tab) screenshot(width, height int64, scheme string) image.Image {
	b.T.Helper()
	b.resize(width, scheme)
	b.do(chromedp.EmulateViewport(width, height))
	shot, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	b.must(err)
	return program.Must(png.Decode(bytes.NewReader(shot)))
}

const pictureGap = 18

// sideBySide gives each picture a thin frame.
func sideBySide(left, right image.Image) image.Image {
	second := image.Pt(left.Bounds().Dx()+pictureGap+3, 1)
	both := image.NewRGBA(image.Rect(0, 0, second.X+right.Bounds().Dx()+1, left.Bounds().Dy()+2))
	for at, picture := range map[image.Point]image.Image{{1, 1}: left, second: right} {
		place := picture.Bounds().Add(at)
		draw.Draw(both, place.Inset(-1), image.NewUniform(color.Gray{Y: 0xc0}), image.Point{}, draw.Src)
		draw.Draw(both, place, picture, image.Point{}, draw.Src)
	}
	return both
}

func (b *tab) save(name string, picture image.Image) {
	var file bytes.Buffer
	b.must((&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&file, picture))
	b.must(os.WriteFile(filepath.Join(*pictures, name+".png"), file.Bytes(), 0o644))
}
