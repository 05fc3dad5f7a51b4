package intake

import (
	"strings"

	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/predicate"
	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/inbound/source"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
)

// evidenceOf is for a request that has just been read. Pass it to extract.
func evidenceOf(read source.Reading, trust event.Trust) evidence {
	return evidence{facts: read.Facts, trust: trust, headers: read.Headers, query: read.Query, payload: read.Payload, warnings: read.Warnings}
}

// input is the evidence as expressions see it.
func (ev evidence) input(w *webhook.Stored) predicate.Input {
	return predicate.Input{
		Source: w.Source.Name, Kind: ev.facts.Kind, Actor: ev.facts.Sender, Subject: ev.facts.Subject,
		Verified: ev.trust == event.Signed, Headers: ev.headers, Query: ev.query, Payload: ev.payload,
	}
}

// extract returns ev with the id, the subject and the title that w's own expressions find.
func (in *Intake) extract(w *webhook.Stored, ev evidence) evidence {
	if w.Extractor == nil || ev.facts.Handshake {
		return ev
	}
	var found routing.Extract
	var problems []string
	if err := in.inTurn(w, w.Extractor, ev, func(heavy func(bool)) { found, problems = w.Extractor.Run(ev.input(w), heavy) }); err != nil {
		// Judging it afterwards finds the subject and the title, but an id counts only as the event is stored.
		if ev.putOff = true; w.Extractor.ID != "" {
			ev.unextracted = []string{"extract.id had no turn in time, so a repeat of this delivery will not be known by it"}
		}
		return ev
	}
	ev.facts.Override(found.ID, found.Subject, found.Title)
	ev.unextracted = problems
	return ev
}

// remarks are the steps that come before any decision, and stop nothing.
func (ev evidence) remarks() (steps []event.Step) {
	if ev.warnings != nil {
		steps = append(steps, event.Step{Stage: event.Reading, Note: strings.Join(ev.warnings, "; ")})
	}
	if ev.unextracted != nil {
		steps = append(steps, event.Step{Stage: event.Extract, Note: strings.Join(ev.unextracted, "; ")})
	}
	return steps
}
