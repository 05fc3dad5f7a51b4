package intake

import (
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/inbound/rulefile"
)

// Describe says on one line what a dry run would do, in the words of a rule file.
func (o Outcome) Describe() string {
	switch {
	case o.Action != nil:
		return rulefile.DescribeAction(*o.Action)
	case o.Disposition == event.Discarded:
		return "discard"
	}
	return rulefile.DescribeAction(routing.Action{Queue: o.Queue, Drop: o.Disposition == event.Dropped, Quarantine: o.Disposition == event.Quarantined})
}
