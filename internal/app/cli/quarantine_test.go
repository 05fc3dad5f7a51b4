package cli

import (
	"net/http"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestTrustWithAnActorTrustsNobodyElse(t *testing.T) {
	sh, _ := local(t)
	sh.run("endpoint vend agent").prints()
	f := addForge(sh)
	label := func(sender string) {
		body := testbed.Bytes(testbed.J{
			"action": "labeled", "sender": testbed.J{"login": sender}, "issue": testbed.J{"user": testbed.J{"login": "stranger"}},
		}, true)
		testbed.Send(t, http.MethodPost, f.url, body, testbed.GitHub(f.secret, "issues", body)...).OK()
	}
	label("octocat")
	sh.run("quarantine release --all --trust --actor octocat").prints("made td_", "still quarantined: stranger").hides("now trusts")
	label("hubot")
	sh.run("quarantine release --all --trust --actor Stranger").prints("now trusts stranger,", "still quarantined: hubot")
	equal(t, sh.json("webhook show", f.id).Get("trusted_actors.logins").Raw, `["octocat","stranger"]`)
}

func TestAnIgnoredActorWhoIsNotTrustedGetsAHint(t *testing.T) {
	sh, _ := local(t)
	const hint = "Replies to hubot go to quarantine"
	sh.run("endpoint vend agent --source github --trust octocat --ignore-actors hubot").prints(hint)
	const add = "webhook add --source github --ignore-actors hubot"
	sh.run(add, "--trust", "octocat").prints(hint)
	sh.run("webhook set --ignore-actors hubot,octocat", addForge(sh).id).prints(hint)
	for _, trust := range []string{"--trust octocat,Hubot", "--trust-all", "--trust octocat --trust-match sender"} {
		sh.run(add + " " + trust).prints().hides("Hint")
	}
}
