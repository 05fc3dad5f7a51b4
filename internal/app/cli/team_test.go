package cli

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

func tourAccount(sh shell, me testbed.Owner) {
	sh.run("open").prints("/signin/sbo_")
	me.AsGuest()
	session := sh.json("session list").Get("sessions.0.id").Str
	sh.run("session list").prints(session)
	sh.run("session revoke", session).prints("Signed out")
	identity := me.LinkIdentity()
	sh.run("identity list").prints(identity, "example.com")
	sh.run("identity unlink", identity).prints("Unlinked")
}

func tourTeams(sh shell, me testbed.Owner) {
	sh.run("team members").fails(exitRefused, "team create")
	slug := sh.json("team create Ops").Get("slug").Str
	sh.run("team show").prints(slug, "owner")
	sh.run("team invite --role admin --note on-call").prints("/join/sbi_", "admin")
	sh.run("team invitations").prints("on-call").hides("sbi_")
	sh.run("team revoke-invitation", sh.json("team invitations").Get("invitations.0.id").Str).prints("Revoked")
	recruit := me.For(slug).Recruit("member")
	sh.run("team members").prints(recruit.ID())
	sh.run("team role", recruit.ID(), "admin").prints("is now admin")

	sh.run("team join", recruit.NewTeam("Other").Invite("member").Str("url")).prints("Other", "--team other-")
	sh.run("team list").prints(slug, "Other")
	sh.run("team remove", recruit.ID()).fails(exitUsage, "--team", slug)
	sh.run("team remove --team ops", recruit.ID()).prints("Removed")
	sh.run("team delete ops --team other").fails(exitUsage, "once")
	sh.run("team leave other").prints("You left")
	sh.run("team leave ops").fails(exitRefused, "last owner")
	sh.run("team delete ops").prints("Deleted")
}

func TestCommandsActForATeam(t *testing.T) {
	sh, server := local(t)
	slug := sh.json("team create Ops").Get("slug").Str
	vended := sh.run("--team ops endpoint vend shared --source stripe").prints()
	for _, next := range []string{`webhook secret wh_\w+`, `todo add 'Hello, agent' --endpoint \S+`, `work --endpoint \S+`} {
		if !regexp.MustCompile(next + ` --team ops`).MatchString(vended.stdout) {
			t.Errorf("%s lacks --team in:\n%s", next, vended.stdout)
		}
	}
	sh.run("endpoint list").prints("No endpoints.")
	sh.run("endpoint list --team", " ").fails(exitUsage, "--team is empty")
	sh.run("endpoint list --team typo").fails(exitRefused, "no such team")
	sh.run("key list --team ops").fails(exitUsage, "--team")
	sh.run("work --team ops -- cat").fails(exitUsage, "--endpoint")

	t.Setenv(teamVariable, " "+slug+"\n")
	todo := sh.id("todo add shared")
	sh.run("todo list").prints(todo)
	sh.run("key list").prints("first")
	sh.run("work --endpoint shared --drain -- cat").prints() // only the variable makes that endpoint known

	opens := func(args ...string) testbed.Answer {
		return server.Guest().Post(strings.TrimSpace(sh.run("open", args...).prints().stdout))
	}
	opens().LeadsTo("/t/" + slug + "/")
	opens("/todos?state=done&queue=inbox").LeadsTo("/t/" + slug + "/todos?state=done&queue=inbox")
	opens(server.BaseURL + "/todos/" + todo + "?team=" + slug).LeadsTo("/todos/" + todo + "?team=" + slug)
	sh.run("open https://other.example/").fails(exitUsage, "PATH")
}

func TestAnIDFindsItsTeam(t *testing.T) {
	sh, server := local(t)
	slug := sh.json("team create Ops").Get("slug").Str
	sh.run("--team ops endpoint vend shared").prints()
	endpoint := sh.json("--team ops endpoint list").Get("endpoints.0.slug").Str
	todo := sh.id("todo add shared --endpoint " + endpoint)
	sh.run("todo show", todo).prints(todo, "shared")
	sh.run("todo list --endpoint", endpoint).prints(todo)
	sh.run("todo list").prints().hides(todo)

	// A name is no id, even if it is spelled as a slug.
	sh.run("sink add --team ops --no-test --ntfy", testbed.NewReceiver(t).URL+"/topic", endpoint).prints()
	sh.run("sink delete", endpoint).fails(exitRefused, "no such sink")
	sh.run("sink change --disable", sh.json("--team ops sink list").Get("sinks.0.id").Str).prints()

	member := server.Guest()
	member.Post(strings.TrimSpace(sh.run("open").prints().stdout))
	member.Get("/todos/" + todo).LeadsTo("/t/" + slug + "/todos/" + todo)

	outsider := server.Owner().NewTeam("Other").For("")
	absent := todo[:len(todo)-4] + "0000"
	equal(t, outsider.Do("GET /todos/"+todo, nil).Refused("not_found").Raw, outsider.Do("GET /todos/"+absent, nil).Raw)
	equal(t, outsider.Do("GET /teams?owning="+todo, nil).OK().Raw, outsider.Do("GET /teams?owning="+absent, nil).Raw)
	outsider.AsGuest().Get("/todos/" + todo).Displays(http.StatusNotFound)
}

// serveUntil runs serve with a terminal or a pipe as its standard output, until
// that or the log shows what is awaited. It calls meanwhile, and returns all of both.
func serveUntil(t *testing.T, onTerminal bool, awaited string, meanwhile func(line string), args ...string) (shown, logged string) {
	t.Helper()
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Skip("no pseudo-terminal:", err)
	}
	defer screen.Close()
	var plain strings.Builder
	stdout, stderr := io.Writer(terminal), io.Writer(&plain)
	if !onTerminal {
		stdout, stderr = stderr, stdout
	}
	ctx, stop := context.WithTimeout(t.Context(), testbed.Patience)
	defer stop()
	ended := make(chan int)
	go func() {
		code := execute(ctx, append([]string{"serve", "--addr", "127.0.0.1:0"}, args...), terminal, stdout, stderr)
		terminal.Close()
		ended <- code
	}()
	for lines := bufio.NewScanner(screen); lines.Scan(); {
		if shown += lines.Text() + "\n"; strings.Contains(lines.Text(), awaited) {
			meanwhile(strings.TrimSpace(lines.Text()))
			stop()
		}
	}
	equal(t, <-ended, exitDone)
	equal(t, strings.Contains(shown, awaited), true)
	return shown, plain.String()
}

func TestServePrintsALinkOnlyToATerminal(t *testing.T) {
	_, log := serveUntil(t, true, "/signin/sbo_", func(link string) {
		testbed.Send(t, http.MethodPost, link, nil).LeadsTo("/")
	}, "--data-dir", t.TempDir())
	equal(t, strings.Contains(log, "sbo_"), false)

	log, redirected := serveUntil(t, false, "is ready", func(string) {}, "--data-dir", t.TempDir())
	equal(t, strings.Contains(log, "sbo_"), false)
	equal(t, redirected, "")
}

func TestServeOnPostgresSaysHowToGetALink(t *testing.T) {
	shown, _ := serveUntil(t, true, "switchboard open", func(string) {},
		"--database-url", dbtest.Postgres(t).URL, "--secret-encryption-key", secret.NewKey())
	equal(t, strings.Contains(shown, "admin user add"), true)
}
