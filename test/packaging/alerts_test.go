//go:build linux

package packaging_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/version"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
	"github.com/switchboard/switchboard/test/testbed/slow"
)

const examples = root + "examples/prometheus/"

// matches returns the groups of each match, of which there must be one at least.
func matches(t *testing.T, pattern, text string) [][]string {
	t.Helper()
	found := regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1)
	if found == nil {
		t.Fatalf("nothing matches %s", pattern)
	}
	return found
}

func TestEachAlertFiresAndKeepsQuiet(t *testing.T) {
	slow.Test(t, "it runs promtool")
	t.Parallel()
	for _, alert := range matches(t, `- alert: (\w+)`, program.Read(examples+"alerts.yml")) {
		matches(t, `alertname: `+alert[1]+`, eval_time: \w+, exp_alerts: \[\]`, program.Read(examples+"alerts_test.yml"))
		matches(t, `alertname: `+alert[1]+`\s+eval_time: \w+\s+exp_alerts:\s+- exp_labels`, program.Read(examples+"alerts_test.yml"))
	}
	program.Need(t, "promtool")
	run(t, examples, "promtool", "check", "rules", "alerts.yml")
	run(t, examples, "promtool", "test", "rules", "alerts_test.yml")
}

func TestAlertsNameWhatTheServerExports(t *testing.T) {
	t.Parallel()
	server := testbed.New(t, dbtest.SQLite(t)).Start(testbed.Settings{"MAX_STORAGE": "1GB"})
	e := server.Owner().Vend()
	e.Push()
	url := e.Owner.Do("POST /endpoints/"+e.Slug+"/webhooks", testbed.J{"source_type": "stripe"}).OK().Str("ingest_url")
	testbed.Send(t, http.MethodPost, url, testbed.J{}).Refused("unauthorized")
	page := testbed.Send(t, http.MethodGet, server.LocalURL+"/metrics", nil, "Authorization", "Bearer "+testbed.MetricsToken).OK().Raw
	matches(t, `(?m)^switchboard_build_info\{goversion="go.+",version="`+regexp.QuoteMeta(version.String())+`"\} 1$`, page)

	// A verdict has no series until it happens, and is a refusal's code.
	verdicts := []fault.Code{fault.Unauthorized, fault.TooLarge, fault.RateLimited, fault.Unavailable, fault.Internal}
	for _, rule := range strings.Split(program.Read(examples+"alerts.yml"), "- alert: ")[1:] {
		for _, m := range regexp.MustCompile(`(switchboard_\w+)(?:\{(\w+)[=!~]+"(.*?)"\})?`).FindAllStringSubmatch(rule, -1) {
			series, label, values := `(?m)^`+m[1], m[2], m[3]
			matches(t, series+`[{ ]`, page)
			for _, shown := range regexp.MustCompile(`\$labels\.(\w+)`).FindAllStringSubmatch(rule, -1) {
				if shown[1] != "instance" && !strings.Contains(rule, "group_left "+m[1]) { // which gives the alert no labels
					matches(t, series+`\{.*\b`+shown[1]+`="`, page)
				}
			}
			if label == "" {
				continue
			}
			for value := range strings.SplitSeq(values, "|") {
				if label == "verdict" && slices.Contains(verdicts, fault.Code(value)) {
					value = string(fault.Unauthorized)
				}
				matches(t, series+`\{.*\b`+label+`="`+value+`"`, page)
			}
		}
	}
}
