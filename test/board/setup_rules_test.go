package board_test

import (
	"net/http"
	"net/url"
	"regexp"
	"testing"

	"github.com/switchboard/switchboard/internal/testbed"
)

func TestTheRulesEditorTriesAndSavesItsText(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		server := bed.Start()
		b := signInSetup(server.Owner())
		e := b.Do("POST /endpoints", testbed.J{"name": "a", "webhook": testbed.J{"source_type": "generic"}}).OK()
		path := "webhooks/" + e.Str("webhook.id") + "/rules"
		saved := func(want testbed.J) { t.Helper(); b.Do("GET /"+path, nil).Has(want) }
		inEditor := func() url.Values {
			page := b.send(path, nil, http.StatusOK)
			return url.Values{"text": {regexp.MustCompile(`(?s)<textarea name="text"[^>]*>(.*?)</textarea>`).FindStringSubmatch(page)[1]}}
		}
		b.send(path+"/test", inEditor(), http.StatusOK, "The rules are valid")

		testbed.Send(t, http.MethodPost, e.Str("webhook.ingest_url"), `{"title": "Noise", "noise": true}`).OK()
		testbed.Send(t, http.MethodPost, e.Str("webhook.ingest_url"), `{"title": "Work"}`).OK()
		const rules = "rules:\r\n  - expr: .payload.noise\r\n    action: {drop: true}\r\n"
		b.send(path+"/test", url.Values{"text": {rules}, "kind": {"left over"}}, http.StatusOK, "1 of 2 would change")
		b.send(path+"/test", url.Values{"text": {rules}, "payload": {`{"noise": 1}`}}, http.StatusOK, "1 of 1 would change")
		b.send(path+"/test", url.Values{"text": {"rules: []"}, "payload": {"plain text"}}, http.StatusOK, "Nothing would change")
		b.send(path+"/test", url.Values{"text": {rules}, "payload": {`{"noise"`}}, http.StatusBadRequest, "payload: is not JSON")
		for _, to := range []string{path, path + "/test"} {
			b.send(to, url.Values{"text": {rules + "  - expr: .kind ==\n    action: {drop: true}"}}, http.StatusBadRequest, "line 4: rules[1].expr")
			b.send(to, url.Values{"text": {rules + "defualt_action: {}"}}, http.StatusBadRequest, "line 4: ")
			b.send(to, url.Values{"text": {""}}, http.StatusBadRequest, "rules: []")
			signInSetup(server.Owner()).send(to, url.Values{"text": {rules}}, http.StatusNotFound)
		}
		saved(testbed.J{"rules.#": 0})

		b.send(path, url.Values{"text": {rules + "default_action: {quarantine: true}\nparams: {n: 1}"}}, http.StatusSeeOther)
		b.send(path, inEditor(), http.StatusSeeOther)
		saved(testbed.J{"rules.#": 1, "default_action.quarantine": true, "params.n": 1})
		// Unlike a file, the editor shows all there is, so what it lacks is gone.
		b.send(path, url.Values{"text": {rules}}, http.StatusSeeOther)
		saved(testbed.J{"rules.#": 1, "default_action": nil, "params": nil})
	})
}
