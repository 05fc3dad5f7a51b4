package outbox

import (
	"fmt"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/duration"
	"github.com/switchboard/switchboard/internal/platform/replica"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// shownWebhooks is how many a message about downtime names.
const shownWebhooks = 10

// Downtime is the event for times that are over. lost is the owner's webhooks that may have missed something for good.
func Downtime(ownerID string, down replica.Downtimes, lost []webhook.Brief) Event {
	lines := []string{"It could not take webhook deliveries " + down.In(time.UTC) + ". It is back now."}
	title := "downtime " + down.In(time.UTC)
	if len(lost) == 0 {
		lines = append(lines, "There is nothing to do: your senders try again, or what they sent was recovered.")
	} else {
		title += "; deliveries to " + text.Plural(len(lost), "webhook") + " may be lost"
		lines = append(lines, "What was sent to these webhooks in that time may be lost. Look for failed deliveries at each sender, and send them again:")
	}
	for _, w := range lost[:min(len(lost), shownWebhooks)] {
		lines = append(lines, "• "+w.String()+" ("+w.ID+")")
	}
	if more := len(lost) - shownWebhooks; more > 0 {
		lines = append(lines, fmt.Sprintf("…and %d more. For all of them, run: switchboard status", more))
	}
	return Event{
		Where: Where{OwnerID: ownerID}, kind: TypeDowntime, severity: sink.Normal, key: fmt.Sprint("down ", ownerID, " ", down[0].Since.UnixMicro()),
		subject: subject{
			Heading: "Switchboard was down " + down.String(), Title: title, Text: strings.Join(lines, "\n"), Path: "/",
		},
	}
}

// DiskFull is the event for a downtime that goes on, which only a full disk leaves a server to tell of.
// Raise it as often as that is true; each sink is alerted once.
func DiskFull(ownerID string, since time.Time) Event {
	return Event{
		Where: Where{OwnerID: ownerID}, kind: TypeStorageLow, severity: sink.High, key: "disk " + ownerID, since: since,
		subject: subject{
			Heading: "The server's disk is full", Title: "full disk", Path: "/",
			Text: "Switchboard has refused all webhook deliveries and new todos since " + since.UTC().Format("Mon 2 Jan 15:04") +
				" UTC. Have room made on its disk, or run: switchboard prune --older-than 7d",
		},
	}
}

// Silent is the event for a webhook whose deliveries have stopped. refusal is
// the cause for which one was turned away meanwhile, or empty.
func Silent(w webhook.Overdue, now time.Time, refusal string) Event {
	next := "Check that its sender still runs, and still has this webhook's URL."
	if refusal != "" {
		next = "Something was sent to it and refused. " + text.Capital(refusal) + "."
	}
	return Event{
		Where: Where{OwnerID: w.OwnerID, EndpointID: w.EndpointID, Slug: w.Slug, Queue: w.Queue},
		kind:  TypeWebhookSilent, severity: sink.Normal, key: "silent " + w.ID, about: w.ID,
		subject: subject{
			Heading: "No deliveries · " + w.Name, Title: "no deliveries to the webhook " + w.String(), Path: "/webhooks/" + w.ID,
			Text: fmt.Sprintf("The webhook %s has taken no delivery for %s, and should have one every %s. %s",
				w, duration.Rough(now.Sub(w.Since)), duration.Format(w.Every()), next),
		},
	}
}
