package web

import (
	"slices"

	"github.com/switchboard/switchboard/internal/account/endpoint"
)

// destinations is the live endpoints, to filter by or to move work to.
type destinations []endpoint.Endpoint

func liveEndpoints(v *visit) destinations {
	var in endpoint.ListInput
	in.Limit = maxEach
	return read[endpoint.List](v, "list_endpoints", in).Endpoints
}

// Queues is those that any of them drains.
func (d destinations) Queues() (names []string) {
	for _, e := range d {
		names = append(names, e.Queues...)
	}
	return distinct(names)
}

// Has reports whether one of them has the slug.
func (d destinations) Has(slug string) bool {
	return slices.ContainsFunc(d, func(e endpoint.Endpoint) bool { return e.Slug == slug })
}

// menuItem is one choice of a filter.
type menuItem struct{ Value, Label string }

// filterMenu narrows a list by one parameter of its URL.
type filterMenu struct {
	Name, Label string
	Items       []menuItem
	// Clears is a parameter that depends on this one.
	Clears string
}

// Shown is a value as its item says it.
func (m filterMenu) Shown(value string) string {
	if i := slices.IndexFunc(m.Items, func(item menuItem) bool { return item.Value == value }); i >= 0 {
		return m.Items[i].Label
	}
	return value
}

func (d destinations) menu() filterMenu {
	m := filterMenu{Name: "endpoint", Label: "Endpoint", Clears: "webhook_id"}
	for _, e := range d {
		m.Items = append(m.Items, menuItem{e.Slug, e.Slug})
	}
	return m
}
