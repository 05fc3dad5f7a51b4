package rulefile

import (
	"strings"

	"github.com/switchboard/switchboard/internal/inbound/routing"
)

// DescribeAction says what an action does, on one line and in the words of a file.
func DescribeAction(a routing.Action) string {
	var parts []string
	add := func(has bool, part string) {
		if has {
			parts = append(parts, part)
		}
	}
	on := ""
	if len(a.Endpoints) > 0 {
		on = " on " + strings.Join(a.Endpoints, " ")
	}
	add(a.Queue != "", "queue "+a.Queue+on)
	add(a.Drop, "drop")
	add(a.Quarantine, "quarantine")
	add(a.Exclusive, "exclusive")
	add(a.Once, "once")
	add(a.Latest, "latest")
	add(a.Debounce != "", "debounce "+a.Debounce)
	add(a.Cancel, "cancel")
	add(a.Priority != "", "priority "+string(a.Priority))
	add(a.Parallel, "parallel")
	add(a.WorkOrder, "work_order")
	add(a.Notify != "", strings.TrimSpace("notify "+a.Notify+" "+a.NotifySeverity))
	return strings.Join(parts, ", ")
}
