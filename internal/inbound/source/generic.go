package source

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/inbound/brief"
)

// generic takes deliveries from anything that can POST.
var generic = Source{
	Name:     "generic",
	Open:     true,
	Label:    "Any sender",
	Advice:   "Have the sender POST to the URL, and keep the URL private: it is the only secret.",
	events:   anyEventNames,
	describe: describeAny,
	excerpt:  anyExcerpt,
	Brief:    genericBrief,
}

// idHeaders are the same in each retry of a delivery, and in no other delivery. X-Request-Id
// is left out since proxies make it, and X-Webhook-Id since it often names the subscription.
var idHeaders = []string{
	"Idempotency-Key", "X-Delivery-Id", "Webhook-Id", "X-Github-Delivery", "X-Gitea-Delivery", "X-Forgejo-Delivery",
	"X-Idempotency-Key", "Svix-Id", "X-Atlassian-Webhook-Identifier", "Linear-Delivery", "X-Shopify-Webhook-Id",
	"I-Twilio-Idempotency-Token", "Twitch-Eventsub-Message-Id", "X-Amz-Sns-Message-Id",
}

// A forge's header comes before the body's type, and the others after it.
var (
	forgeKindHeaders = []string{"X-Github-Event", "X-Gitea-Event", "X-Forgejo-Event", "X-Gitlab-Event"}
	otherKindHeaders = []string{"X-Event-Key", "Ce-Type"}
	genericHeaders   = slices.Concat(idHeaders, forgeKindHeaders, otherKindHeaders, []string{"Ce-Id", "Ce-Source"})
)

func describeAny(h http.Header, payload string) Facts {
	m := membersOf(payload, genericMembers...)
	f, known := describeUnsigned(m)
	if !known {
		f = summarize(m, payload)
	}
	f.DeliveryID = firstHeader(h, idHeaders...)
	if f.DeliveryID == "" {
		f.DeliveryID = cloudEventID(h, m, payload)
	}
	f.Kind = cmp.Or(firstHeader(h, forgeKindHeaders...), f.Kind)
	if f.Kind == "" {
		f.Kind = cmp.Or(firstHeader(h, otherKindHeaders...), m["webhookEvent"].Str)
	}
	f.Handshake = f.Kind == "diagnostics:ping" || f.Kind == "ping" && h.Get("X-Github-Event") == "ping"
	// A member named url is left alone: it is as often a callback with a token in it.
	f.URL = m.first("alerts.0.generatorURL", "externalURL", "ruleUrl", "repository.repo_url", "pullrequest.links.html.href", "html_url", "web_url", "permalink", "link")
	return f
}

// cloudEventID joins the source and the id, since CloudEvents promises only that the pair is
// unique. A batch of several has none: a retry may group its events otherwise.
func cloudEventID(h http.Header, m members, payload string) string {
	if firstByte(payload) == '[' {
		if first, count := firstItem(payload); count == 1 {
			m = membersOf(first.Raw, "specversion", "source", "id", "topic", "eventType", "eventTime")
		}
	}
	origin, id := h.Get("Ce-Source"), h.Get("Ce-Id")
	switch {
	case id != "":
	case m["specversion"].Exists():
		origin, id = m.first("source"), m.first("id")
	case m["eventType"].Exists() && m["eventTime"].Exists(): // Event Grid's own schema, which always comes as a batch
		origin, id = m.first("topic"), m.first("id")
	}
	if origin == "" || id == "" {
		return ""
	}
	return origin + " " + id
}

func anyExcerpt(payload gjson.Result) string {
	return cmp.Or(firstOf(payload, "commonAnnotations.description", "alerts.0.annotations.description", "alerts.0.annotations.summary"), plainExcerpt(payload))
}

// genericBrief puts first what Alertmanager, Grafana, Docker Hub, Jira and Bitbucket say, and where others tend to write.
var genericBrief = brief.NewShape(
	"* title message summary subject text body description status commonLabels commonAnnotations alerts.# push_data",
	paths("alerts.#", "status labels annotations startsAt generatorURL *"),
	firstIn("issue", "key fields.summary fields.description fields.status.name fields.*"),
	firstIn("pullrequest", "id title description source.branch.name source.commit.hash source.repository.full_name destination.branch.name"),
	firstIn("comment", "body author.displayName content.raw"),
)

// firstIn puts these paths first in a member, and keeps what fits of it where another sender gives it another shape.
func firstIn(member, list string) string { return member + " " + paths(member, list+" * #") }

var genericMembers = append([]string{
	"groupKey", "alerts", "status", "commonLabels", "commonAnnotations", "truncatedAlerts", "orgId",
	"ruleName", "ruleId", "state", "push_data", "repository", "specversion", "source", "id", "webhookEvent", "pullrequest",
	"externalURL", "ruleUrl", "html_url", "web_url", "permalink", "link"}, summaryMembers...)

func firstHeader(h http.Header, names ...string) string {
	for _, name := range names {
		if value := h.Get(name); value != "" {
			return value
		}
	}
	return ""
}
