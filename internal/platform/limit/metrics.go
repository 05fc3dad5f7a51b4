package limit

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Watch reports how full each of the named bounds is, and how many calls wait at it.
func Watch(reg prometheus.Registerer, bounds map[string]*Turns) {
	for name, t := range bounds {
		WatchLoad(reg, name, func() (float64, int) {
			held, waiting := t.Load()
			return float64(held) / float64(t.Total), waiting
		})
	}
}

// WatchLoad is Watch for a bound that is no Turns.
func WatchLoad(reg prometheus.Registerer, name string, load func() (used float64, waiting int)) {
	labels := prometheus.Labels{"bound": name}
	promauto.With(reg).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "switchboard_bound_used_ratio", Help: "How much of a bound that owners share is in use.", ConstLabels: labels,
	}, func() float64 {
		used, _ := load()
		return used
	})
	promauto.With(reg).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "switchboard_bound_waiting", Help: "Calls that wait for their owner's turn at a bound.", ConstLabels: labels,
	}, func() float64 {
		_, waiting := load()
		return float64(waiting)
	})
}
