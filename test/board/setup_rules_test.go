package board_test

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestTheRulesEditorTriesAndSavesItsText(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		server := bed.Start()
		b := server.Owner().AsGuest()
		e := b.Person.Do("POST /endpoints", testbed.J{"name": "a", "webhook": testbed.J{"source_type": "generic"}}).OK()
		path := "/webhooks/" + e.Str("webhook.id") + "/rules"
		saved := func(want testbed.J) { t.Helper(); b.Person.Do("GET "+path, nil).Has(want) }
		inEditor := func() url.Values {
			page := b.Get(path).Displays(http.StatusOK).Raw
			return url.Values{"text": {html.UnescapeString(regexp.MustCompile(`(?s)<textarea name="text"[^>]*>(.*?)</textarea>`).FindStringSubmatch(page)[1])}}
		}
		b.Submit(path+"/test", inEditor()).Displays(http.StatusOK, "The rules are valid")

		testbed.Send(t, http.MethodPost, e.Str("webhook.ingest_url"), `{"title": "Noise", "noise": true}`).OK()
		testbed.Send(t, http.MethodPost, e.Str("webhook.ingest_url"), `{"title": "Work"}`).OK()
		const rules = "rules:\r\n  - expr: .payload.noise\r\n    action: {drop: true}\r\n"
		b.Submit(path+"/test", url.Values{"text": {rules}, "kind": {"left over"}}).Displays(http.StatusOK, "1 of 2 would change")
		b.Submit(path+"/test", url.Values{"text": {rules}, "payload": {`{"noise": 1}`}}).Displays(http.StatusOK, "1 of 1 would change")
		b.Submit(path+"/test", url.Values{"text": {"rules: []"}, "payload": {"plain text"}}).Displays(http.StatusOK, "Nothing would change")
		b.Submit(path+"/test", url.Values{"text": {rules}, "payload": {`{"noise"`}}).Displays(http.StatusBadRequest, "payload: is not JSON")
		b.Submit(path+"/test", url.Values{"text": {"default_action: {queue: inbox, debounce: 30}"}, "payload": {`{"ruleName": "Disk", "ruleId": 1, "state": "ok"}`}}).
			Displays(http.StatusOK, "queue inbox, debounce 30s", "quiet for 30s")
		for _, to := range []string{path, path + "/test"} {
			b.Submit(to, url.Values{"text": {rules + "  - expr: .kind ==\n    action: {drop: true}"}}).Displays(http.StatusBadRequest, "line 4: rules[1].expr")
			b.Submit(to, url.Values{"text": {rules + "fallback_action: {}"}}).Displays(http.StatusBadRequest, "line 4: ")
			b.Submit(to, url.Values{"text": {""}}).Displays(http.StatusBadRequest, "rules: []")
			server.Owner().AsGuest().Submit(to, url.Values{"text": {rules}}).Displays(http.StatusNotFound)
		}
		saved(testbed.J{"rules.#": 0})

		b.Submit(path, url.Values{"text": {rules + "default_action: {quarantine: true}\nparams: {n: 1}"}}).Displays(http.StatusSeeOther)
		b.Submit(path, inEditor()).Displays(http.StatusSeeOther)
		saved(testbed.J{"rules.#": 1, "default_action.quarantine": true, "params.n": 1})
		// Unlike a file, the editor shows all there is, so what it lacks is gone.
		b.Submit(path, url.Values{"text": {rules}}).Displays(http.StatusSeeOther)
		saved(testbed.J{"rules.#": 1, "default_action": nil, "params": nil})

		loaded := regexp.MustCompile(`name="if_version" value="(\w+)"`).FindStringSubmatch(b.Get(path).Raw)[1:]
		b.Submit(path, url.Values{"text": {rules + "params: {n: 2}"}, "if_version": loaded}).Displays(http.StatusSeeOther)
		b.Submit(path, url.Values{"text": {"rules: []"}, "if_version": loaded}).Displays(http.StatusConflict, "since these were loaded")
		saved(testbed.J{"rules.#": 1, "params.n": 2})
	})
}
