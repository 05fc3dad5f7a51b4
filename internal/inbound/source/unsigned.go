package source

import (
	"cmp"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// describeUnsigned knows by their shape the common senders that do not sign.
func describeUnsigned(m members) (f Facts, known bool) {
	switch {
	case m["alerts"].IsArray() && (m["status"].Str == "firing" || m["status"].Str == "resolved") &&
		(m["groupKey"].Exists() || m["commonLabels"].IsObject() || m.get("alerts.0.labels").IsObject()):
		return describeAlertGroup(m), true
	case m.first("ruleName") != "" && m.first("state") != "": // Grafana's legacy alerting
		state := m.first("state")
		return Facts{
			Kind:    "alert",
			Action:  state,
			Subject: subjectOf("grafana", cmp.Or(m.first("orgId"), "1"), "/rule/", m.first("ruleId")),
			Title:   headline("Alert "+m.first("ruleName")+" is "+text.Words(state), "", m.first("message")),
		}, true
	case m["push_data"].IsObject() && m.first("repository.repo_name") != "": // Docker Hub
		image := m.first("repository.repo_name") + text.Prefixed(":", m.first("push_data.tag"))
		return Facts{
			Kind:    "push",
			Subject: subjectOf("dockerhub", image),
			At:      timeOf(m.first("push_data.pushed_at")),
			Title:   "Image " + image + " pushed" + text.Prefixed(" by ", m.first("push_data.pusher")),
		}, true
	}
	return Facts{}, false
}

// describeAlertGroup reads Alertmanager's payload, which Grafana extends. The
// groupKey recurs each time that the group fires or resolves, so it is a subject
// and never a delivery id.
func describeAlertGroup(m members) Facts {
	status := m.first("status")
	f := Facts{Kind: "alert", Action: status}
	if key := m.first("groupKey"); key != "" {
		sender := "alertmanager"
		if m["orgId"].Exists() {
			sender = "grafana"
		}
		f.Subject = subjectOf(sender, hexDigest(key)[:32])
	}
	// A group that is firing also lists the alerts that have just resolved.
	var first gjson.Result
	count := m["truncatedAlerts"].Int()
	m["alerts"].ForEach(func(_, alert gjson.Result) bool {
		if firstOf(alert, "status") == status {
			count++
			if !first.Exists() {
				first = alert
			}
		}
		return true
	})
	what := "Alert " + cmp.Or(m.first("commonLabels.alertname"), firstOf(first, "labels.alertname")) + " " + status
	if count > 1 {
		what = strconv.FormatInt(count, 10) + text.Prefixed(" ", m.first("commonLabels.alertname")) + " alerts " + status
	}
	what += text.Prefixed(" on ", m.first("commonLabels.instance", "commonLabels.service", "commonLabels.job"))
	f.Title = headline(what, m.first("commonLabels.namespace", "commonLabels.grafana_folder"), cmp.Or(
		m.first("commonAnnotations.summary"), firstOf(first, "annotations.summary", "annotations.description", "annotations.message")))
	return f
}
