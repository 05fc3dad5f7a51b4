package source

import (
	"cmp"
	"net/http"
	"time"

	"github.com/switchboard/switchboard/internal/inbound/brief"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// sentry takes the webhooks of an integration. The legacy plugin does not sign,
// and needs generic.
var sentry = Source{
	Name:       "sentry",
	Label:      "Sentry",
	Retries:    15 * time.Minute,
	Advice:     "In Settings > Custom Integrations, create an internal integration with the URL as Webhook URL, then give this webhook its Client Secret.",
	KindHeader: "Sentry-Hook-Resource",
	Dictates:   true,
	IDLasts:    30 * time.Minute, // it tries again three times, five minutes apart
	naming:     byUserID,
	events: eventNames{example: "issue.created", known: map[string]string{
		"issue": "created resolved unresolved assigned ignored archived", "error": "created", "comment": "created updated deleted",
		"event_alert": "triggered", "metric_alert": "open critical warning resolved",
	}, meant: map[string]string{"issue_alert": "event_alert", "alert": "event_alert", "event": "error"}},
	checkSecret: checkLiteralSecret,
	verify:      signatureHeader{name: "Sentry-Hook-Signature"}.verify,
	describe:    describeSentry,
	excerpt:     excerptAt("data.comment", "data.description_text", "data.issue.culprit", "data.event.culprit", "data.error.culprit"),
	Brief:       sentryBrief,
}

// sentryBrief has no stack frames: they are long, and the last ones matter most.
var sentryBrief = brief.NewShape("action actor.id",
	paths("data", "comment comment_id issue_id project_slug triggered_rule description_title description_text web_url"),
	paths("data.issue", "id shortId title culprit level status count project.slug metadata.value metadata.filename"),
	paths("data.event data.error", "event_id issue_id title message culprit level release exception.values.#.type exception.values.#.value"),
	paths("data.metric_alert", "id title projects alert_rule.query alert_rule.aggregate alert_rule.environment"),
	paths("data", "root_cause.description solution.description changes.#.title changes.#.branch_name pull_requests appInfo gitInfo errorMessage"),
)

// sentryItself is the actor of what Sentry does by itself, such as reporting an
// error. It also stands for the unnamed author of an error's text, so that a list
// which takes new errors takes a teammate's work on them too.
const sentryItself = "sentry"

// Anyone who has a project's DSN can choose an error's text.
var sentryAuthors = newAuthorTable([]credit{
	{at: paths("data", "issue event error activity")},
})

func describeSentry(h http.Header, payload string) Facts {
	m := sentryAuthors.read(payload, "action", "actor")
	resource, action := h.Get("Sentry-Hook-Resource"), m.first("action")
	f := Facts{Kind: action, Action: action, Sender: m.first("actor.id")}
	sentryAuthors.eachAuthor(m, setting{}, func(author string) { f.addAuthor(cmp.Or(author, sentryItself)) })
	if resource != "" {
		f.Kind = resource + text.Prefixed(".", action)
	}
	if f.Kind == "issue.ignored" || f.Kind == "issue.archived" { // its code has the first, and its pages the second
		f.otherKinds = []string{"issue.ignored", "issue.archived"}
	}
	// Request-ID changes with each attempt, and the body does not. But a body has no
	// time, so doing the same to an issue again can give the same one.
	if payload != "" {
		f.DeliveryID = hexDigest(payload)
	}
	f.Subject = cmp.Or(
		subjectOf("sentry", "issue/", m.first("data.issue.id", "data.event.issue_id", "data.error.issue_id", "data.issue_id")),
		subjectOf("sentry", "metric_alert/", m.first("data.metric_alert.id")))
	f.URL = m.first("data.issue.web_url", "data.issue.permalink", "data.event.web_url", "data.error.web_url", "data.web_url")
	// Only a comment has a time of Sentry's own. An error's is chosen by whoever reports it.
	f.At, f.Said = timeOf(m.first("data.timestamp")), resource == "comment"
	what := sentence(cmp.Or(resource, "Sentry event"))
	if resource == "event_alert" {
		what = "Alert" + text.Prefixed(" ", m.first("data.triggered_rule"))
	}
	f.Title = headline(what+text.Prefixed(" ", m.first("data.issue.shortId"))+" "+text.Words(action), m.first("data.issue.project.slug", "data.project_slug"),
		m.first("data.issue.title", "data.event.title", "data.error.title", "data.metric_alert.title", "data.description_title", "data.comment"))
	return f
}
