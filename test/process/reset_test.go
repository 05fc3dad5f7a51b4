//go:build unix

package process_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

const resetKey = "reset-key --give-up-secrets"

// losingItsKey returns the machine without its key. On PostgreSQL the operator has made up another.
func (m machine) losingItsKey() machine {
	if m.key == "" {
		program.Check(os.Remove(m.keyFile()))
		return m
	}
	m.key = secret.NewKey()
	return m.set("SECRET_ENCRYPTION_KEY", m.key)
}

// paste runs a command that the program printed, and returns its answer.
func (m machine) paste(as testbed.Owner, line, input string) gjson.Result {
	m.t.Helper()
	cmd := exec.Command(binary, append(strings.Fields(line)[1:], "--json")...)
	cmd.Env, cmd.Stdin = m.set("URL", as.URL).set("API_KEY", as.Key).env, strings.NewReader(input)
	p := launch(m.t, cmd)
	if code := p.Wait(); code != 0 {
		m.t.Fatalf("%s: exit code %d: %s", line, code, p.Log())
	}
	return gjson.Parse(p.Output())
}

func TestALostKeyCostsOnlyTheSecrets(t *testing.T) {
	eachMachine(t, func(t *testing.T, m machine) {
		server := m.serve()
		c, gotify, apprise := m.customer(server), testbed.NewGotify(t, "token"), testbed.NewReceiver(t)
		byURL := strings.TrimPrefix(c.Owner.Do("POST /endpoints/"+c.Slug+"/webhooks", J{"source_type": "generic"}).OK().Str("ingest_url"), server.url)
		c.Owner.AddGotify("phone", gotify.URL, "token")
		team := c.Owner.NewTeam("Ops")
		team.Do("POST /connections", J{"name": "chat", "kind": "apprise", "account_key": apprise.URL, "login": "ann:password"}).OK()
		team.Do("POST /sinks", J{"name": "chat", "connection": "chat", "options": J{"config_key": "key"}}).OK()
		before := server.deliver(c.webhook, "before").OK().Str("todos.0.id")
		m.admin(1, resetKey+" --new-key-file "+m.keyFile(), "running")
		server.stop()
		m.admin(0, resetKey, "nothing was changed", "no secret to make again")
		if m.key == "" {
			m.set("SECRET_ENCRYPTION_KEY", secret.NewKey()).admin(1, resetKey, "the key is not lost")
		}

		m = m.losingItsKey()
		m.refuses(nil, "admin reset-key")
		m.admin(2, "reset-key", "for good", "--give-up-secrets")
		lost := gjson.Get(m.admin(0, resetKey+" --json").Output(), "lost")
		if kinds := lost.Get("#.kind").Raw; kinds != `["connection","connection","sink","webhook","hook"]` {
			t.Fatalf("it lists %s", lost.Raw)
		}
		// What is lost does not stand in the way of a rotation.
		next := filepath.Join(t.TempDir(), "next.key")
		m.admin(0, "rotate-key --new-key-file "+next)
		if m.key != "" {
			m = m.set("SECRET_ENCRYPTION_KEY", strings.TrimSpace(program.Read(next)))
		}

		server = m.serve()
		m, c.Endpoint = m.set("ADDR", strings.TrimPrefix(server.url, "http://")), server.serving(c.Endpoint)
		testbed.Send(t, http.MethodPost, server.url+byURL, J{}).OK()
		for _, guess := range []string{c.webhook.secret, "", string(secret.Lost)} {
			if got := server.deliver(webhook{c.webhook.path, guess}, "refused").Refused("unauthorized"); !strings.Contains(got.Raw, "webhook rotate") {
				t.Errorf("the refusal names no way back: %s", got.Raw)
			}
		}
		testbed.Send(t, http.MethodPost, server.url+c.webhook.path, J{}).Refused("unauthorized")
		c.Owner.Do("GET /endpoints/"+c.Slug+"/hooks", nil).Has(J{"hooks.0.disabled_reason": "key_lost"})
		c.Owner.Do("POST /hooks/"+lost.Get("4.name").Str+"/enable", J{}).Refused("conflict")
		c.Owner.Do("GET /sinks", nil).Has(J{"sinks.0.last_error": "secret_lost"})
		c.Owner.Do("POST /sinks/phone/test", J{}).Refused("conflict")
		agent := c.Connect()
		agent.Call("fail", J{"id": before, "lease_token": agent.Call("claim", J{"id": before}).OK().Str("lease_token"), "retry": false}).Has(J{"dead_letter": true})
		bed := m.bed(t)
		testbed.Eventually(t, "the alert waits", func() bool { return bed.Count(`SELECT COUNT(*) FROM sinks WHERE busy_until IS NOT NULL`) == 1 })
		server.get("/healthz").OK()
		m.doctorSays("lost secret", lost.Get("3.commands.0").Str)

		m.paste(c.Owner, lost.Get("0.commands.0").Str, "token")
		m.paste(c.Owner, lost.Get("1.commands.0").Str, "ann:password")
		m.paste(c.Owner, lost.Get("2.commands.0").Str, "key")
		c.webhook.secret = m.paste(c.Owner, lost.Get("3.commands.0").Str, "").Get("signing_secret").Str
		m.paste(c.Owner, lost.Get("4.commands.0").Str, "")
		c.hookSecret = m.paste(c.Owner, strings.Replace(lost.Get("4.commands.1").Str, "URL", c.receiver.URL, 1), "").Get("signing_secret").Str
		c.isServedBy(server)
		testbed.Eventually(t, "the alert that waited is sent", func() bool { return len(gotify.Messages()) > 0 })
		server.stop()
		if strings.Contains(server.Log(), "level=ERROR") {
			t.Errorf("the log has errors: %s", server.Log())
		}
		m.admin(0, resetKey, "no secret to make again")
	})
}

func TestABackupWhoseKeyIsLostCanBeRestored(t *testing.T) {
	t.Parallel()
	old := on(t, dbtest.SQLite(t))
	server := old.serve()
	e := old.vend(server)
	todo := server.deliver(newWebhook(e), "before").OK().Str("todos.0.id")
	backup := fileWith(t, old.admin(0, "backup -").Output())
	server.stop()

	// The new machine has had its first start, and so has a key of its own.
	m := on(t, dbtest.SQLite(t))
	m.serve().stop()
	m.admin(1, "restore "+backup, "--key-lost")
	m.admin(0, "restore --key-lost "+backup, "admin reset-key")
	m.refuses(nil, "admin reset-key")
	m.admin(0, resetKey, "All the work is kept", "switchboard webhook rotate")
	m.serve().owner(e.Owner.Key).Do("GET /todos/"+todo, nil).Has(J{"state": "pending"})
}
