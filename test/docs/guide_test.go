//go:build unix

package docs

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
	"github.com/switchboard/switchboard/test/testbed/slow"
)

const guide = "docs/notify-hooks.md"

// hooked is an endpoint on a real server, whose hook's calls are kept.
type hooked struct {
	testbed.Endpoint
	bed            *testbed.Bed
	calls          *testbed.Receiver
	hookID, secret string
}

// newHooked starts a server whose clock is off by skew.
func newHooked(t *testing.T, skew time.Duration) hooked {
	bed := testbed.New(t, dbtest.SQLite(t))
	bed.StartAtRealTime() // the guide's verifiers check a call's age by their own clocks
	bed.Clock.Advance(skew)
	e, calls := bed.Start().Owner().Vend(), testbed.NewReceiver(t)
	made := e.Owner.Do("POST /endpoints/"+e.Slug+"/hooks", testbed.J{"url": calls.URL}).OK()
	return hooked{e, bed, calls, made.Str("id"), made.Str("signing_secret")}
}

// notify adds a todo, and returns its notification.
func (h hooked) notify() testbed.Call {
	n := len(h.calls.Calls())
	h.Push(testbed.J{"title": "Café <b> 🎨"})
	return h.calls.Nth(n + 1)
}

// trial is one question for a verifier.
type trial struct {
	Secret  string
	Headers map[string]string
	Body    []byte

	name string
	good bool
}

func trials(t *testing.T) []trial {
	of := func(name string, good bool, secret string, call testbed.Call) trial {
		headers := map[string]string{}
		for name := range call.Header {
			headers[name] = call.Header.Get(name)
		}
		return trial{secret, headers, []byte(call.Raw), name, good}
	}
	h, late, early := newHooked(t, 0), newHooked(t, -6*time.Minute), newHooked(t, time.Hour)
	before := h.notify()
	rotated := h.Owner.Do("POST /hooks/"+h.hookID+"/rotate", nil).OK().Str("signing_secret")
	during := h.notify()
	spoilt := func(name string, change func(*trial)) trial {
		tr := of(name, false, h.secret, before)
		change(&tr)
		return tr
	}
	return []trial{
		of("a notification", true, h.secret, before),
		of("the old secret in a rotation", true, h.secret, during),
		of("the new secret in a rotation", true, rotated, during),
		of("another secret", false, rotated, before),
		of("a secret that is not base64", false, "whsec_!", before),
		of("an old timestamp", false, late.secret, late.notify()),
		of("a timestamp in the future", false, early.secret, early.notify()),
		spoilt("a tampered body", func(tr *trial) { tr.Body = bytes.Replace(tr.Body, []byte("inbox"), []byte("other"), 1) }),
		spoilt("a changed id", func(tr *trial) { tr.Headers["Webhook-Id"] += "x" }),
		spoilt("a timestamp that is no number", func(tr *trial) { tr.Headers["Webhook-Timestamp"] = "now" }),
		spoilt("a huge timestamp", func(tr *trial) { tr.Headers["Webhook-Timestamp"] = strings.Repeat("9", 400) }),
		spoilt("a signature that is not ASCII", func(tr *trial) { tr.Headers["Webhook-Signature"] = "v1,é" }),
		spoilt("no signature", func(tr *trial) { delete(tr.Headers, "Webhook-Signature") }),
	}
}

// Each driver reads trials from $TRIALS, and prints a verdict for each.
const (
	goDriver = `package main

import ("encoding/json"; "fmt"; "net/http"; "os")

func main() {
	var trials []struct { Secret string; Headers map[string]string; Body []byte }
	json.Unmarshal([]byte(os.Getenv("TRIALS")), &trials)
	for _, t := range trials {
		header := http.Header{}
		for name, value := range t.Headers { header.Set(name, value) }
		fmt.Println(verify(t.Secret, header, t.Body))
	}
}
`
	pythonDriver = `
import json, os
for t in json.loads(os.environ["TRIALS"]):
    print(json.dumps(verify(t["Secret"], t["Headers"], base64.b64decode(t["Body"]))))
`
)

func judge(t *testing.T, argv ...string) {
	t.Helper()
	all := trials(t)
	verdicts := strings.Fields(start(t, []string{"TRIALS=" + string(testbed.Bytes(all, true))}, argv...).finish())
	if len(verdicts) != len(all) {
		t.Fatalf("want %d verdicts, got %q", len(all), verdicts)
	}
	for i, tr := range all {
		if accepted := verdicts[i] == "true"; accepted != tr.good {
			t.Errorf("%s: the verifier says %s", tr.name, verdicts[i])
		}
	}
}

func TestTheGoVerifier(t *testing.T) {
	slow.Test(t, "it builds and runs programs")
	t.Parallel()
	dir := t.TempDir()
	for name, code := range map[string]string{"main.go": goDriver, "verify.go": read(t, "examples/receiver/verify.go")} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(code), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	start(t, nil, "go", "-C", dir, "build", "-o", "driver", "main.go", "verify.go").finish()
	judge(t, filepath.Join(dir, "driver"))
}

func TestThePythonVerifier(t *testing.T) {
	t.Parallel()
	program.Need(t, "python3")
	judge(t, "python3", "-c", read(t, "examples/python/verify.py")+pythonDriver)
}

func TestTheGuidesBodiesHaveTheRealFields(t *testing.T) {
	t.Parallel()
	h := newHooked(t, 0)
	ready := h.notify()
	h.Owner.Do("POST /hooks/"+h.hookID+"/disable", nil).OK()
	h.Owner.Do("POST /hooks/"+h.hookID+"/enable", nil).OK()
	h.bed.Advance(time.Second)

	fields := func(body string) []string {
		var object map[string]any
		if err := json.Unmarshal([]byte(body), &object); err != nil {
			t.Fatal(err)
		}
		return append(slices.Sorted(maps.Keys(object)), gjson.Get(body, "[type,reason]").Raw)
	}
	shown := blocks(t, read(t, guide), "json", 2)
	for i, sent := range []testbed.Call{ready, h.calls.Nth(2)} {
		if !slices.Equal(fields(shown[i]), fields(sent.Raw)) {
			t.Errorf("the guide shows %s, and the server sends %s", shown[i], sent.Raw)
		}
	}
}

// The test passes real notifications on by hand, so that it can repeat and spoil them.
func TestTheExampleReceiver(t *testing.T) {
	slow.Test(t, "it builds and runs programs")
	t.Parallel()
	program := filepath.Join(t.TempDir(), "receiver")
	start(t, nil, "go", "build", "-buildvcs=false", "-o", program, "./examples/receiver").finish()
	h := newHooked(t, 0)
	receiver := start(t, []string{"SWITCHBOARD_MCP_URL=" + h.MCPURL(), "SWITCHBOARD_TOKEN=" + h.Token, "SWITCHBOARD_HOOK_SECRET=" + h.secret},
		program, "-addr", "127.0.0.1:0")
	url := receiver.await(`listening on (\S+)\n`)[1]
	pass := func(call testbed.Call, body string, want int) {
		t.Helper()
		var headers []string
		for _, name := range []string{"Webhook-Id", "Webhook-Timestamp", "Webhook-Signature"} {
			headers = append(headers, name, call.Header.Get(name))
		}
		if got := testbed.Send(t, http.MethodPost, url, body, headers...); got.Status != want {
			t.Fatalf("got %d %s, want %d", got.Status, got.Message, want)
		}
	}

	first, unannounced := h.notify(), h.notify().Str("todo_id")
	pass(first, first.Raw+" ", http.StatusUnauthorized)
	pass(first, first.Raw, http.StatusAccepted)
	receiver.await(unannounced + " is done")
	h.Owner.Do("GET /todos?state=done", nil).Has(testbed.J{"todos.#": 2})

	pass(first, first.Raw, http.StatusAccepted)
	h.Owner.Do("POST /todos/"+unannounced+"/retry", nil).OK()
	again := h.calls.Nth(3)
	pass(again, again.Raw, http.StatusAccepted)
	receiver.await(`woken by todo.ready \(requeued\)`)
	if n := strings.Count(receiver.output(), "woken"); n != 2 {
		t.Errorf("woken %d times, want 2:\n%s", n, receiver.output())
	}
}
