package board_test

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

// hiddenFields returns those of the page's form for the operation that carries marks.
func hiddenFields(t *testing.T, page testbed.Answer, operation string) url.Values {
	t.Helper()
	for _, form := range regexp.MustCompile(`(?s)action="do/`+operation+`".*?</form>`).FindAllString(page.Raw, -1) {
		fields := url.Values{}
		for _, field := range regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]+)"`).FindAllStringSubmatch(form, -1) {
			fields.Set(field[1], html.UnescapeString(field[2]))
		}
		if fields.Has("_seen") {
			return fields
		}
	}
	t.Fatalf("no form for %s carries marks", operation)
	return nil
}

func TestOfFormsThatSawTheSameSettingsOnlyOneSaves(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		o := bed.Start().Owner()
		g, e := o.AsGuest(), o.Vend()
		hook := o.Do("POST /endpoints/"+e.Slug+"/webhooks", J{"source_type": "github", "trusted_actors": J{"logins": []string{"octocat"}}}).OK().Str("id")
		o.Do("POST /endpoints/"+e.Slug+"/schedules", J{"name": "nightly", "title": "Tidy", "schedule": "03:00", "payload": J{"b": "<é>", "a": 1.50}}).OK()
		o.Do("POST /connections", J{"name": "ntfy", "kind": "ntfy", "account_key": testbed.NewReceiver(t).URL}).OK()
		o.Do("PUT /sinks/phone", J{"connection": "ntfy", "options": J{"topic": "alerts"}}).OK()
		o.Do("POST /endpoints/"+e.Slug+"/hooks", J{"url": testbed.NewReceiver(t).URL}).OK()
		o.Do("POST /digests", J{"name": "morning", "schedule": "09:00"}).OK()

		for _, c := range []struct{ page, operation, field, value string }{
			{"/endpoints/" + e.Slug, "change_endpoint", "max_cost_per_day", "1.0#"},
			{"/endpoints/" + e.Slug, "change_schedule", "payload", `{"n": #}`},
			{"/endpoints/" + e.Slug, "change_notify_hook", "name", "wake-#"},
			{"/webhooks/" + hook, "change_webhook", "name", "hook-#"},
			{"/webhooks/" + hook, "set_trusted_actors", "trusted_actors.logins", "user#"},
			{"/settings/notifications", "change_sink", "options.topic", "topic#"},
			{"/settings/notifications/digests", "change_digest", "age_threshold", "1#h"},
		} {
			for round := range 2 {
				var saved atomic.Int32
				fields := hiddenFields(t, g.Get(c.page), c.operation).Encode()
				testbed.Together(4, func(i int) {
					value := strings.ReplaceAll(c.value, "#", strconv.Itoa(4*round+i))
					answer := g.Send(http.MethodPost, "/do/"+c.operation, fields+"&"+url.Values{c.field: {value}}.Encode())
					if answer.Status == http.StatusSeeOther {
						saved.Add(1)
					} else if answer.Status != http.StatusConflict || !strings.Contains(answer.Raw, "since the form was opened") {
						t.Errorf("%s: %d %s", c.operation, answer.Status, answer.Raw)
					}
				})
				if saved.Load() != 1 {
					t.Errorf("%s saved %d of the forms", c.operation, saved.Load())
				}
			}
		}
	})
}
