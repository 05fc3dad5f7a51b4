package room

import (
	"cmp"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/switchboard/switchboard/internal/platform/disk"
)

// mostPeople bounds the series of storage_bytes.
const mostPeople = 50

var (
	storedDesc  = prometheus.NewDesc("switchboard_storage_bytes", "What a person and their teams store, for the 50 who store most.", []string{"person"}, nil)
	limitDesc   = prometheus.NewDesc("switchboard_storage_limit_bytes", "What each may store. Absent while only the disk bounds it.", nil, nil)
	freeDesc    = prometheus.NewDesc("switchboard_disk_free_bytes", "Free space on SQLite's disk.", nil, nil)
	reserveDesc = prometheus.NewDesc("switchboard_disk_reserve_bytes", "The free space at which deliveries are refused.", nil, nil)
)

// gauges reports what the Room has in memory, so a scrape makes no query.
type gauges struct{ r *Room }

func (gauges) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{storedDesc, limitDesc, freeDesc, reserveDesc} {
		out <- desc
	}
}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value disk.Bytes, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(max(value, 0)), labels...)
	}
	for _, a := range g.r.largest() {
		gauge(storedDesc, a.used, a.name)
	}
	if limit := g.r.currentLimit(); limit > 0 {
		gauge(limitDesc, limit)
	}
	g.r.disk.mu.Lock()
	v := g.r.disk.volume
	g.r.disk.mu.Unlock()
	if v.Total > 0 {
		gauge(freeDesc, v.Free)
		gauge(reserveDesc, Reserve(v))
	}
}

func (r *Room) largest() (people []account) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for ownerID, a := range r.accounts {
		if ownerID == a.personID {
			people = append(people, *a)
		}
	}
	slices.SortFunc(people, func(a, b account) int { return cmp.Or(cmp.Compare(b.used, a.used), cmp.Compare(a.name, b.name)) })
	return people[:min(len(people), mostPeople)]
}
