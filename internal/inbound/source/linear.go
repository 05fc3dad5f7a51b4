package source

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/inbound/brief"
	"github.com/switchboard/switchboard/internal/platform/signature"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// linearMaxAge is far above the minute that Linear suggests. It retries after a
// minute, an hour and six hours, and a retry may carry the first timestamp.
const linearMaxAge = 24 * time.Hour

var linear = Source{
	Name:       "linear",
	Label:      "Linear",
	Retries:    7 * time.Hour,
	Advice:     "In Settings > API > Webhooks, create a webhook with the URL, then give this webhook the signing secret that Linear shows.",
	KindHeader: "Linear-Event",
	Dictates:   true,
	naming:     byUserID,
	events: eventNames{example: "issue.create", actionAt: ".payload.action", known: map[string]string{
		"issue": "create update remove", "comment": "create update remove", "project": "create update remove",
		"issuesla": "set highrisk breached", "agentsessionevent": "created prompted",
	}, meant: map[string]string{
		"sla": "issuesla", "agentsession": "agentsessionevent", "issuecomment": "comment",
	}, plain: strings.NewReplacer("_", "", "-", "").Replace},
	status:      http.StatusOK,
	checkSecret: checkLiteralSecret,
	verify:      verifyLinear,
	describe:    describeLinear,
	excerpt:     excerptAt("data.body", "data.description", "agentActivity.content.body", "agentSession.comment.body"),
	Brief:       linearBrief,
}

var linearBrief = brief.NewShape(
	"type action url actor.id promptContext guidance.#.body previousComments.#.body previousComments.#.userId",
	paths("data issueData", "id identifier title description priorityLabel dueDate creatorId assigneeId state.name team.key"),
	paths("data", "name body content quotedText emoji health userId parentId"),
	paths("data.issue notification.issue agentSession.issue", "id identifier title"),
	paths("data.comment data.parent notification.comment notification.parentComment agentSession.comment", "id body userId"),
	paths("agentSession", "id status creatorId issue.description"),
	paths("agentActivity", "content signal userId"),
	paths("notification", "type actorId"),
)

// verifyLinear passes a signed body that has no timestamp: nobody without the
// secret can take one out.
func verifyLinear(h http.Header, secret string, now time.Time, body []byte) error {
	if err := (signatureHeader{name: "Linear-Signature"}).check(h, secret, "", body); err != nil {
		return err
	}
	if sent := membersOf(text.View(body), "webhookTimestamp")["webhookTimestamp"]; sent.Type == gjson.Number {
		return signature.CheckAge(sent.Int()/1000, now, linearMaxAge)
	}
	return nil
}

// describeLinear names users by id, since they choose their own names.
func describeLinear(h http.Header, payload string) Facts {
	m := linearAuthors.read(payload, "type", "action", "actor", "data", "issueData", "agentSession", "agentActivity", "notification", "url", "createdAt", "appUserId")
	f := Facts{
		DeliveryID: h.Get("Linear-Delivery"),
		Kind:       cmp.Or(h.Get("Linear-Event"), m.first("type")),
		Action:     m.first("action"),
		Sender:     m.first("actor.id", "agentActivity.userId", "agentSession.creatorId", "notification.actorId"),
		URL:        m.first("url", "data.url", "data.issue.url", "agentSession.issue.url"),
		At:         timeOf(m.first("createdAt")), // webhookTimestamp is when it was sent
	}
	f.Own = f.Sender != "" && f.Sender == m.first("appUserId")
	f.byClock = f.Sender == "" && m.first("type") == "IssueSLA"
	f.Said = f.Kind == "Comment" || m["agentSession"].IsObject() || m.first("notification.commentId", "notification.comment.id") != ""
	f.Session = m.first("agentSession.id")
	f.Stop = f.Session != "" && m.first("agentActivity.signal") == "stop"
	var data gjson.Result
	for _, key := range []string{"notification", "agentSession", "issueData", "data"} {
		if m[key].IsObject() {
			data = m[key]
		}
	}
	linearAuthors.eachAuthor(m, setting{}, f.addAuthor)

	what, by := cmp.Or(f.Kind, "Linear event"), text.Prefixed(" by ", m.first("actor.name"))
	switch issue := data.Get("issue"); {
	case firstOf(data, "identifier") != "":
		f.Subject = subjectOf("linear", "issue/", firstOf(data, "id"))
		f.Title = headline(what+" "+firstOf(data, "identifier")+" "+past(f.Action)+by, "", firstOf(data, "title"))
	case issue.IsObject() || firstOf(data, "issueId") != "":
		f.Subject = subjectOf("linear", "issue/", firstOf(data, "issueId", "issue.id"))
		f.Title = headline(what+" "+past(f.Action)+by+text.Prefixed(" on ", firstOf(issue, "identifier")), "", firstOf(data, "issue.title", "title", "body"))
	default:
		f.Subject = subjectOf("linear", text.LowerASCII(f.Kind), "/", firstOf(data, "id"))
		f.Title = headline(what+" "+past(f.Action)+by, "", firstLine(firstOf(data, "title", "name", "body")))
	}
	return f
}

// linearEntities are the members that hold what an event is about.
const linearEntities = "data issueData agentSession notification"

// linearWriter puts a person outside the workspace before the member who stands
// in for them.
const linearWriter = "externalUserCreatorId externalUserId creatorId userId"

// An issue that another entity quotes has no creatorId, so its author is unknown.
// Issues can come in by email.
var linearAuthors = newAuthorTable(
	under(linearEntities+" previousComments.# "+paths(linearEntities,
		"comment parent parentComment issue issues.# projectUpdate initiativeUpdate lastUpdate document documentContent.document attachment"),
		credit{text: "title subtitle body bodyData description descriptionData content diffMarkdown", by: linearWriter},
		credit{by: "updatedById", ifNamed: true},
	),
	[]credit{
		{at: "agentActivity", by: "userId"},
		{at: "agentSession", text: "summary", by: "appUserId"},
		// These quote an issue, a document or a thread, and name no author.
		{at: "promptContext data.quotedText"},
		// An attachment copies these from what it links to, such as a support ticket.
		{at: "data data.attachment", text: "metadata source", when: func(_ setting, entity gjson.Result) bool { return entity.Get("url").Exists() }},
	},
)
