package access_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/test/testbed"
)

// secrets is each secret of a run, with what it is.
type secrets map[string]string

func (s secrets) keep(what, value string) string {
	s[value] = what
	return value
}

// forms is the ways in which a secret could be written down: without its
// prefix, decoded, and encoded once more.
func forms(value string) [][]byte {
	if prefix, rest, ok := strings.Cut(value, "_"); ok && len(prefix) <= len("whsec") {
		value = rest
	}
	plain := []byte(value)
	all := [][]byte{plain, []byte(hex.EncodeToString(plain)), []byte(base64.RawStdEncoding.EncodeToString(plain[:len(plain)/3*3]))}
	for _, decode := range []func(string) ([]byte, error){hex.DecodeString, base64.StdEncoding.DecodeString} {
		if raw, err := decode(value); err == nil {
			all = append(all, raw)
		}
	}
	return all
}

func TestNoSecretIsLoggedOrStoredOrShownTwice(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		kept := secrets{testbed.MetricsToken: "the metrics token"}
		s := bed.Start(testbed.Settings{"SECRET_ENCRYPTION_KEY": kept.keep("the encryption key", secret.NewKey())})
		// The search must find this, which is stored compressed and only so.
		canary := strings.Repeat(secret.NewToken("canary"), 4)
		e := useEverySecret(bed, s, kept, canary)

		places := map[string][]byte{"an answer about a sink": useEverySink(bed, e.Owner, kept)}
		places["an answer about Cairn"] = useCairn(bed, e.Owner, kept)
		for _, route := range []string{"/me", "/keys", "/endpoints", "/todos", "/connections", "/sinks", "/notifications", "/digests",
			"/endpoints/" + e.Slug + "/webhooks", "/endpoints/" + e.Slug + "/hooks"} {
			places[route] = []byte(e.Owner.Do("GET "+route, nil).OK().Raw)
		}
		for kind, query := range map[string]string{"todos": "", "events": "?endpoint=" + e.Slug} {
			for _, id := range e.Owner.Do("GET /"+kind+query, nil).OK().Get(kind + ".#.id").Array() {
				places[id.Str] = []byte(e.Owner.Do("GET /"+kind+"/"+id.Str, nil).OK().Raw)
			}
		}
		places["the metrics"] = []byte(testbed.Send(t, http.MethodGet, s.LocalURL+"/metrics", nil, "Authorization", "Bearer "+testbed.MetricsToken).OK().Raw)
		atRest := databaseContents(bed)
		maps.Copy(places, atRest)
		if !bytes.Contains(bytes.Join(slices.Collect(maps.Values(atRest)), nil), []byte(canary)) {
			t.Error("the search of the database misses a payload")
		}

		breakTheDatabase(bed, e, kept)
		s.Stop()
		places["the log"] = []byte(bed.Logs())
		for _, line := range []string{"delivery refused", "call failed", "a sink did not take a message"} {
			if !strings.Contains(bed.Logs(), line) {
				t.Errorf("the run did not log %q", line)
			}
		}
		for value, what := range kept {
			if len(value) < 16 {
				t.Fatalf("%s is %q", what, value)
			}
			for place, content := range places {
				if slices.ContainsFunc(forms(value), func(form []byte) bool { return bytes.Contains(content, form) }) {
					t.Errorf("%s is in %s", what, place)
				}
			}
		}
	})
}

// databaseContents returns each table, with whatever in it is compressed also
// inflated, and SQLite's files, which keep overwritten rows too.
func databaseContents(bed *testbed.Bed) map[string][]byte {
	places := map[string][]byte{}
	for table, values := range stored(bed) {
		for _, value := range values {
			// Other bytes may pass for the header of something huge.
			if size, err := s2.DecodedLen(value); err == nil && size <= 1<<20 {
				plain, _ := s2.Decode(nil, value)
				values = append(values, plain)
			}
		}
		places["the table "+table] = bytes.Join(values, nil)
	}
	if bed.At.URL != "" {
		return places
	}
	for _, file := range []string{sqliteFile(bed), sqliteFile(bed) + "-wal"} {
		data, err := os.ReadFile(file)
		if err != nil {
			bed.T.Fatal(err)
		}
		places[path.Base(file)] = data
	}
	return places
}

// useEverySecret makes, uses, misuses and rotates one of each kind.
func useEverySecret(bed *testbed.Bed, s *testbed.Server, kept secrets, payload string) testbed.Endpoint {
	t, owner := bed.T, s.Owner()
	kept.keep("an API key", owner.Key)
	second := owner.Do("POST /keys", nil).OK()
	owner.Do("DELETE /keys/"+second.Str("id"), nil).OK()
	testbed.Owner{T: t, URL: owner.URL, Key: kept.keep("a revoked API key", second.Str("api_key"))}.Do("GET /me", nil).Refused("unauthorized")

	e := owner.Vend()
	old := e
	e.Token = kept.keep("an endpoint's token", owner.Do("POST /endpoints/"+e.Slug+"/token", nil).OK().Str("token"))
	kept.keep("an endpoint's old token", old.Token)
	post(old, ping).Refused("unauthorized")
	agent := e.Connect()

	// One hook's receiver refuses and repeats what it was sent; the other's hangs up.
	refusing := testbed.NewReceiver(t)
	refusing.Handle(func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.URL.String(), http.StatusForbidden) })
	rude := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(rude.Close)
	query := "/wake?token=" + kept.keep("a hook URL's token", secret.NewToken("q"))
	for _, url := range []string{refusing.URL, rude.URL} {
		hook := agent.Call("create_notify_hook", J{"url": url + query}).OK()
		kept.keep("a hook's old secret", hook.Str("signing_secret"))
		kept.keep("a hook's secret", agent.Call("rotate_notify_hook", J{"hook_id": hook.Str("id")}).OK().Str("signing_secret"))
	}
	agent.Call("create_notify_hook", J{"url": strings.Replace(refusing.URL, "http", "ftp", 1) + query}).Refused("invalid_argument")

	credentials := []string{
		"Authorization", "Bearer " + kept.keep("a delivery's Authorization header", secret.NewToken("a")),
		"Cookie", "session=" + kept.keep("a delivery's cookie", secret.NewToken("c")),
	}
	generic := agent.Call("create_webhook", J{"source_type": "generic"}).OK()
	for _, shown := range []testbed.Answer{generic, agent.Call("rotate_webhook", J{"webhook_id": generic.Str("id")}).OK()} {
		url := shown.Str("ingest_url")
		kept.keep("an ingest URL's token", path.Base(url))
		testbed.Send(t, http.MethodPost, url, payload, append(credentials, "X-Original-Uri", url)...).OK()
		testbed.Send(t, http.MethodPost, url, "not gzip", "Content-Encoding", "gzip").Refused("invalid_argument")
		testbed.Send(t, http.MethodPost, url+"0", payload).Refused("not_found")
	}
	body := []byte(`{"action":"opened","sender":{"login":"stranger"}}`)
	github := agent.Call("create_webhook", J{"source_type": "github", "trusted_actors": J{"logins": []string{"octocat"}}}).OK()
	dictated := secret.NewToken("d")
	agent.Call("rotate_webhook", J{"webhook_id": github.Str("id"), "signing_secret": dictated}).Has(J{"signing_secret": nil})
	for _, signing := range []string{kept.keep("a minted secret", github.Str("signing_secret")), kept.keep("a dictated secret", dictated)} {
		headers := append(testbed.GitHub(signing, "issues", body), credentials...)
		testbed.Send(t, http.MethodPost, github.Str("ingest_url"), body, headers...).Has(J{"quarantined": true})
		testbed.Send(t, http.MethodPost, github.Str("ingest_url"), "forged", headers...).Refused("unauthorized")
	}
	standard := agent.Call("create_webhook", J{"source_type": "standard"}).OK()
	kept.keep("an old Standard Webhooks secret", standard.Str("signing_secret"))
	kept.keep("a Standard Webhooks secret", agent.Call("rotate_webhook", J{"webhook_id": standard.Str("id")}).OK().Str("signing_secret"))

	testbed.Eventually(t, "both hooks have failed", func() bool {
		bed.Advance(time.Second)
		return agent.Call("list_notify_hooks", nil).Get("hooks.#(consecutive_failures>0)#|#").Int() == 2
	})
	for _, verb := range []string{"release", "fail", "complete"} {
		next := agent.Call("claim_next", nil).OK()
		held := J{"id": next.Str("todo.id"), "lease_token": kept.keep("a lease token", next.Str("lease_token"))}
		agent.Call(verb, held).OK()
		agent.Call("heartbeat", held).Refused("conflict")
	}
	return e
}

// breakTheDatabase takes tables away under calls that carry secrets, so that the
// server logs its own failures.
func breakTheDatabase(bed *testbed.Bed, e testbed.Endpoint, kept secrets) {
	t, agent := bed.T, e.Connect()
	url := agent.Call("create_webhook", J{"source_type": "generic"}).OK().Str("ingest_url")
	kept.keep("an ingest URL's token", path.Base(url))
	id := e.Push()
	token := kept.keep("a lease token", agent.Call("claim", J{"id": id}).OK().Str("lease_token"))
	for _, c := range []struct {
		table string
		call  func() testbed.Answer
	}{
		{"attempts", func() testbed.Answer { return agent.Call("complete", J{"id": id, "lease_token": token}) }},
		{"events", func() testbed.Answer { return testbed.Send(t, http.MethodPost, url, "work") }},
		{"webhooks", func() testbed.Answer {
			return agent.Call("create_webhook", J{
				"source_type": "github", "trusted_actors": J{"allow_all": true}, "signing_secret": kept.keep("an unsaved secret", secret.NewToken("d")),
			})
		}},
		{"sinks", func() testbed.Answer {
			return e.Owner.Do("PUT /sinks/unsaved", J{"connection": "keyed-0", "options": J{"config_key": kept.keep("an unsaved key", secret.NewToken("k"))}})
		}},
		{"connections", func() testbed.Answer {
			return e.Owner.Do("POST /connections/gotify-0/rotate", J{"secret": kept.keep("an unsaved token", secret.NewToken("t"))})
		}},
		{"api_keys", func() testbed.Answer { return e.Owner.Do("GET /me", nil) }},
	} {
		mend := bed.Break(c.table)
		if message := c.call().Refused("internal").Message; strings.Contains(message, c.table) || strings.Contains(message, "column") {
			t.Errorf("the caller is told the database's error: %s", message)
		}
		mend() // a server writes as it stops
	}
}
