package source

import (
	"cmp"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/inbound/brief"
)

// generic takes deliveries from anything that can POST. It knows the forges'
// headers so that one pointed at it still has its repeats merged.
var generic = Source{
	Name:            "generic",
	PrivateSubjects: true,
	Label:           "Any sender",
	Advice:          "Have the sender POST to the URL, and keep the URL private: it is the only secret.",
	events:          anyEventNames,
	describe: func(h http.Header, payload string) Facts {
		m := membersOf(payload, genericMembers...)
		f, known := describeUnsigned(m)
		if !known {
			f = summarize(m, payload)
		}
		f.DeliveryID = firstHeader(h, "Idempotency-Key", "X-Delivery-Id", "Webhook-Id",
			"X-Github-Delivery", "X-Gitea-Delivery", "X-Forgejo-Delivery")
		f.Kind = cmp.Or(firstHeader(h, "X-Github-Event", "X-Gitea-Event", "X-Forgejo-Event", "X-Gitlab-Event"), f.Kind)
		// A member named url is left alone: it is as often a callback with a token in it.
		f.URL = m.first("alerts.0.generatorURL", "externalURL", "ruleUrl", "repository.repo_url", "html_url", "web_url", "permalink", "link")
		return f
	},
	excerpt: func(payload gjson.Result) string {
		return cmp.Or(firstOf(payload, "commonAnnotations.description", "alerts.0.annotations.description", "alerts.0.annotations.summary"), plainExcerpt(payload))
	},
	Brief: genericBrief,
}

// genericBrief puts first what Alertmanager, Grafana and Docker Hub say, and where others tend to write.
var genericBrief = brief.NewShape(
	"* title message summary subject text body description status commonLabels commonAnnotations alerts.# push_data",
	paths("alerts.#", "status labels annotations startsAt generatorURL *"),
)

var genericMembers = append([]string{
	"groupKey", "alerts", "status", "commonLabels", "commonAnnotations", "truncatedAlerts", "orgId",
	"ruleName", "ruleId", "state", "push_data", "repository",
	"externalURL", "ruleUrl", "html_url", "web_url", "permalink", "link"}, summaryMembers...)

func firstHeader(h http.Header, names ...string) string {
	for _, name := range names {
		if value := h.Get(name); value != "" {
			return value
		}
	}
	return ""
}
