package intake

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/switchboard/switchboard/internal/platform/flight"
	"github.com/switchboard/switchboard/internal/platform/upload"
)

func TestAPanicGivesBackTheBodysMemory(t *testing.T) {
	metrics := prometheus.NewRegistry()
	in := &Intake{Config: Config{Uploads: upload.NewReader(metrics, nil)}} // with no other part, deciding panics
	r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(strings.Repeat("x", 4*flight.Small)))
	defer func() {
		panicked := recover() != nil
		families, err := metrics.Gather()
		if !panicked || err != nil {
			t.Fatalf("panicked is %v, with %v", panicked, err)
		}
		for _, family := range families {
			for _, bound := range family.GetMetric() {
				if bound.GetGauge().GetValue() != 0 {
					t.Errorf("%s is left at %v", family.GetName(), bound)
				}
			}
		}
	}()
	_, _ = in.receive(t.Context(), compiledWebhook("wh", "ow", "true"), &delivery{request: r})
}
