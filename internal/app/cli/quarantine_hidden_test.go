package cli

import (
	"net/http"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestInvisibleCharactersAreShownToWhoeverDecides(t *testing.T) {
	sh, _ := local(t)
	sh.run("endpoint vend agent").prints()
	f := addForge(sh)
	const run, family = "\U000E0072\U000E0075\U000E006E", "👩\u200d👩\u200d👧"
	body := []byte(`{"action": "opened", "sender": {"login": "stranger"}, "issue": {"user": {"login": "stranger"},
		"title": "Typo` + run + `", "body": "raw\u200b` + "\u3164 " + family + ` escaped\udb40\udc67\udb40\udc6f"}}`)
	testbed.Send(t, http.MethodPost, f.url, body, append(testbed.GitHub(f.secret, "issues", body), "X-Note", "a\u2060\u202eb")...).OK()
	id := sh.json("quarantine list").Get("events.0.id").Str

	sh.run("quarantine show", id).prints("Typo⟦hidden text: run⟧", "raw⟦U+200B U+3164⟧ "+family, "escaped⟦hidden text: go⟧", "a⟦U+2060 U+202E⟧b",
		"7 invisible characters")
	equal(t, strings.HasSuffix(sh.json("quarantine show", id).Get("title").Str, run), true)
	lines := []string{"event list", "quarantine show " + id, "todo list"}
	lines = append(lines, "todo show "+sh.json("quarantine release", id).Get("events.0.todos.0.id").Str)
	for _, line := range lines {
		sh.run(line).prints("⟦hidden text: run⟧").hides("\U000E0072")
		sh.run(line, "--json").prints(`\udb40\udc72`).hides("\U000E0072")
	}
}
