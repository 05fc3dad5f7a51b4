package web

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/brief"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/report/timeline"
	"github.com/switchboard/switchboard/internal/work/intake"
)

func eventsPage(v *visit) page {
	p := page{Template: "events", Title: "Events", Section: "events"}
	var in webhook.EventsInput
	in.Endpoint, in.WebhookID, in.Disposition = v.Query("endpoint"), v.Query("webhook_id"), event.Disposition(v.Query("disposition"))
	in.Cursor, in.Search.Search = v.cursor(), v.Query("search")
	if v.Query("cause") == "quarantine" {
		p.Title, p.Section, in.Disposition = "Quarantine", "quarantine", event.Quarantined
	}
	list, gone := readIfThere[webhook.Deliveries](v, "list_webhook_events", in)
	live := liveEndpoints(v)
	if len(live) == 1 {
		in.Endpoint = cmp.Or(in.Endpoint, live[0].Slug)
	}
	p.Data = struct {
		webhook.Deliveries
		Gone  bool
		Menus []filterMenu
	}{list, gone, []filterMenu{live.menu(), webhookMenu(v, in.Ref)}}
	return p
}

// webhookMenu is empty until an endpoint is picked.
func webhookMenu(v *visit, on endpoint.Ref) filterMenu {
	m := filterMenu{Name: "webhook_id", Label: "Webhook"}
	if on.Endpoint == "" {
		return m
	}
	list, _ := readIfThere[webhook.List](v, "list_webhooks", on)
	for _, w := range list.Webhooks {
		m.Items = append(m.Items, menuItem{w.ID, w.Name + " → " + w.TargetQueue})
	}
	return m
}

// releaseChoice is what the form that releases deliveries offers.
type releaseChoice struct {
	IDs []string
	// WouldTrust is whom a release with trust would add, over all of them.
	WouldTrust []string
	Endpoints  destinations
	// Next is the page to go on to, relative to the base.
	Next string
}

// releaseDestinations is empty for a visitor who may not release past the rules.
func releaseDestinations(v *visit) destinations {
	if !v.Can("release_event_to") {
		return nil
	}
	return liveEndpoints(v)
}

func eventPage(v *visit) page {
	var e struct {
		event.Detail
		timeline.Outcome
		Entries []timeline.Entry
		Body    payloadView
		Text    brief.Reading
		Release *releaseChoice
	}
	ref := event.Ref{ID: v.PathValue("id")}
	e.Detail = read[event.Detail](v, "get_webhook_event", ref)
	if e.Disposition == event.Quarantined && v.asksForStream() {
		// Its outcome would read the whole payload, for a form that is not live.
		_, e.WebhookDeleted = readIfThere[webhook.Webhook](v, "get_webhook", webhook.Ref{WebhookID: e.OriginID})
	} else {
		e.Outcome = read[timeline.Outcome](v, "get_event_outcome", ref)
	}
	e.Entries = timeline.Arrival(e.Event)
	p := page{Template: "event", Title: e.Title, Section: "events"}
	if e.Disposition == event.Quarantined {
		p.Section = "quarantine"
		e.Release = &releaseChoice{IDs: []string{e.ID}, WouldTrust: e.WouldTrust, Next: "events/" + e.ID}
		e.Release.Endpoints, e.Text = releaseDestinations(v), v.readEvent(e.Detail)
	}
	e.Body = v.viewPayload(e.Payload, e.PayloadSize, "read_event_payload")
	p.Data = e
	return p
}

// reviewRelease shows the choices for several deliveries, and changes nothing.
func reviewRelease(v *visit) error {
	ids, err := v.selected("id")
	if err != nil {
		return err
	}
	choice := releaseChoice{Next: v.PostForm.Get("_return")}
	for _, id := range ids {
		if outcome, gone := readIfThere[timeline.Outcome](v, "get_event_outcome", event.Ref{ID: id}); !gone {
			choice.IDs, choice.WouldTrust = append(choice.IDs, id), append(choice.WouldTrust, outcome.WouldTrust...)
		}
	}
	if choice.IDs == nil {
		return fault.Missing("event")
	}
	choice.WouldTrust = distinct(choice.WouldTrust)
	choice.Endpoints = releaseDestinations(v)
	return v.show(http.StatusOK, page{Template: "release_review", Title: "Release", Data: choice})
}

// releaseEvents says what came of each delivery, since a release may make no todo.
// It goes on past a refusal.
func releaseEvents(v *visit) error {
	ids, err := v.selected("id")
	if err != nil {
		return err
	}
	type refusal struct{ ID, Message string }
	var done struct {
		Released []intake.Routed
		Refused  []refusal
		Next     string
	}
	done.Next = v.onBoard(v.Base()+v.PostForm.Get("_return"), v.Base())
	for _, id := range ids {
		v.PostForm.Set("id", id)
		var routed intake.Routed
		result, err := v.runForm(v.board.ops["release_event"])
		if err == nil {
			err = json.Unmarshal(result, &routed)
		}
		switch {
		case err == nil:
			done.Released = append(done.Released, routed)
		case len(ids) == 1:
			return err
		default:
			done.Refused = append(done.Refused, refusal{id, fault.Public(v.board.Log, "release_event", err).Message})
		}
	}
	return v.show(http.StatusOK, page{Template: "released", Title: "Released", Data: done})
}
