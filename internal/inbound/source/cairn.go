package source

import (
	"cmp"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/inbound/brief"
	"github.com/switchboard/switchboard/internal/platform/signature"
	"github.com/switchboard/switchboard/internal/platform/text"
)

var cairn = Source{
	Name:        "cairn",
	Label:       "Cairn",
	Advice:      "In Cairn's Settings, add a subscription with the URL and the secret. If Cairn shows a secret of its own, give this webhook that one.",
	NeedsActors: true,
	naming:      byActorID,
	events: eventNames{example: "artifact.created", known: map[string]string{
		"artifact": "created", "comment": "created edited deleted", "reaction": "added removed", "run": "closed",
	}},
	newSecret:   newLiteralSecret,
	checkSecret: checkLiteralSecret,
	verify:      verifyCairn,
	describe:    describeCairn,
	excerpt:     excerptAt("data.title"),
	Brief:       cairnBrief,
}

var cairnBrief = brief.NewShape("kind",
	paths("data", "id url title tags share_type actor_id actor_kind run.status"),
	paths("data.comment", "id parent_id anchor_type anchor_key body"),
	paths("data.reaction", "anchor_type anchor_key emoji"),
)

// verifyCairn has to read the body, because the time is part of Cairn's proof
// and stands nowhere else.
func verifyCairn(h http.Header, secret string, now time.Time, body []byte) error {
	if err := (signatureHeader{name: "X-Cairn-Signature", prefix: "sha256="}).check(h, secret, "", body); err != nil {
		return err
	}
	m := membersOf(text.View(body), "created_at", "event_id")
	sent, err := time.Parse(time.RFC3339, m.first("created_at"))
	if err != nil {
		return errors.New("the body has no created_at in RFC 3339 form; check that the sender is Cairn")
	}
	if id := h.Get("X-Cairn-Event-Id"); id != "" && id != m.first("event_id") {
		return errors.New("the X-Cairn-Event-Id header is not the body's event_id; check that nothing changes the headers on the way")
	}
	return signature.CheckAge(sent.Unix(), now, signature.Tolerance)
}

// describeCairn never reads on_behalf_of, which is the client's own claim.
func describeCairn(_ http.Header, payload string) Facts {
	m := membersOf(payload, "event_id", "kind", "data", "created_at")
	f := Facts{DeliveryID: m.first("event_id"), Kind: m.first("kind"), Sender: m.first("data.actor_id")}
	f.inPerson = m.first("data.actor_kind") == "human"
	f.Action = lastPart(f.Kind, '.')
	f.Subject = subjectOf("cairn", m.first("data.id"))
	f.URL, f.At, f.Said = m.first("data.url"), timeOf(m.first("created_at")), strings.Contains(f.Kind, "comment")
	f.Title = headline(sentence(strings.ReplaceAll(cmp.Or(f.Kind, "Cairn event"), ".", " "))+text.Prefixed(" by ", f.Sender), "", m.first("data.title", "data.id"))
	return f
}
