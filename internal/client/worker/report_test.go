package worker

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/client/guard"
	"github.com/switchboard/switchboard/internal/client/output"
	"github.com/switchboard/switchboard/internal/wire"
)

var mask = output.SecretsIn([]string{"PASSWORD=123456"}).Mask

func TestAReportIsReadAsPeopleWriteIt(t *testing.T) {
	r, err := parseReport(`{" Summary": " Done\r\n", "ARTIFACT": null, "delay_seconds": "90.5", "usage": {"cost_usd": "0.25", "input_tokens": 1e3}, "result": [1]}`, mask)
	if err != nil || r.Summary != "Done" || r.delay != 91*time.Second || *r.Usage.CostUSD != 0.25 || r.Usage.InputTokens != 1000 || string(r.result) != "[1]" {
		t.Errorf("%+v, %v", r, err)
	}
	for field, bad := range map[string]string{"artifact": `"ftp://x"`, "usage": `{"cost": 1}`, "delay_seconds": `"5m"`, "comment": `""`, "result": `[123456]`} {
		r, err := parseReport(fmt.Sprintf(`{"summary": "Kept", %q: %s}`, field, bad), mask)
		if err == nil || !strings.Contains(err.Error(), field) || r.Summary != "Kept" || r.Artifact != "" || r.Usage != nil {
			t.Errorf("%s: %+v, %v", field, r, err)
		}
	}
}

func FuzzTheServerTakesWhatIsLeftOfAReport(f *testing.F) {
	f.Add(`{"summary": "a", "artifact": "https://example.com", "result": 1e999, "usage": {"cost_usd": -1}, "delay_seconds": 1e300}`)
	f.Fuzz(func(t *testing.T, file string) {
		r, _ := parseReport(file, mask)
		if err := r.Check(r.result); err != nil || r.delay < 0 || r.delay > longestDelay || r.delay%time.Second != 0 {
			t.Errorf("%+v, %v", r, err)
		}
	})
}

func TestAPostponementDoublesToAnHour(t *testing.T) {
	prior := []wire.Attempt{{Outcome: wire.Released}, {Outcome: wire.Failed}}
	for i, minutes := range []int{5, 10, 20, 40, 60, 60} {
		end := (&Worker{}).classify(ran{Exit: guard.Exit{Code: exitLater}}, nil, prior)
		if end.verb != "release" || int(end.delay.Minutes()) != minutes || (end.verdict == limited) != (i == 0) {
			t.Errorf("time %d: %+v", i+1, end)
		}
		prior = append(prior, wire.Attempt{Outcome: wire.Released})
	}
}

func TestPostponedRunsLeadToOneAtATimeUntilOneGoesWell(t *testing.T) {
	var b brake
	if b.finish(limited, false); b.start(false) {
		t.Error("one todo held up the others")
	}
	if rest := b.finish(limited, false); rest != 0 || !b.start(false) {
		t.Error("two must lead to a probe, with no rest")
	}
	if b.finish(unknown, true); !b.start(false) {
		t.Error("a todo that is postponed again ends nothing")
	}
	if b.finish(healthy, true); b.start(false) {
		t.Error("a success must end it")
	}
}
