package outbox

import (
	"fmt"

	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/disk"
)

// StorageLow is the event for an owner whose storage is nearly or quite full. They share it with a person and that person's teams.
func StorageLow(ownerID, person string, used, limit disk.Bytes) Event {
	heading, next := "Storage nearly full", "At the limit, deliveries and new todos will be refused."
	if used >= limit {
		heading, next = "Storage full", "Deliveries and new todos are being refused."
	}
	return Event{
		Where: Where{OwnerID: ownerID}, kind: TypeStorageLow, severity: sink.High, key: heading + " " + ownerID,
		subject: subject{
			Heading: heading, Title: "storage of " + Quote(person), Path: "/",
			Text: fmt.Sprintf("%s and their teams store %s of %s. %s To make room: switchboard prune --older-than 7d", Quote(person), used, limit, next),
		},
	}
}
