package testbed

import (
	"regexp"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// registry also keeps each collector in a registry of its own. Tests poll a few metrics very
// often, and a whole scrape for each look, with its queries, took a quarter of their time.
type registry struct {
	*prometheus.Registry
	// alone holds a *prometheus.Registry by the name of each metric in it.
	alone sync.Map
}

var describedName = regexp.MustCompile(`fqName: "switchboard_(\w+)"`)

func (r *registry) MustRegister(collectors ...prometheus.Collector) {
	r.Registry.MustRegister(collectors...)
	for _, c := range collectors {
		own, described := prometheus.NewRegistry(), make(chan *prometheus.Desc)
		own.MustRegister(c)
		go func() {
			defer close(described)
			c.Describe(described)
		}()
		for d := range described {
			if name := describedName.FindStringSubmatch(d.String()); name != nil {
				r.alone.Store(name[1], own)
			}
		}
	}
}

// Total adds up counters and gauges, named without their prefix, over all labels and running servers.
func (b *Bed) Total(names ...string) (sum int) {
	b.T.Helper()
	for _, s := range b.servers {
		for _, name := range names {
			own, found := s.metrics.alone.Load(name)
			if !found {
				b.T.Fatalf("there is no metric %s", name)
			}
			families, err := own.(*prometheus.Registry).Gather()
			if err != nil {
				b.T.Fatal(err)
			}
			for _, family := range families {
				for _, m := range family.GetMetric() {
					if family.GetName() == "switchboard_"+name {
						sum += int(m.GetCounter().GetValue() + m.GetGauge().GetValue())
					}
				}
			}
		}
	}
	return sum
}
