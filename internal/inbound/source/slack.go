package source

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/platform/signature"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// maxChallenge is many times the length of Slack's.
const maxChallenge = 1024

// slack takes events, slash commands and interactive payloads at one URL.
var slack = Source{
	Name:        "slack",
	Label:       "Slack",
	Advice:      "Give this webhook the Signing Secret from the app's Basic Information page first, then enter the URL as Request URL under Event Subscriptions.",
	Dictates:    true,
	naming:      byUserID,
	events:      eventNames{example: "app_mention"},
	status:      http.StatusOK,
	checkSecret: checkLiteralSecret,
	verify:      verifySlack,
	describe:    describeSlack,
	origin: func(payload gjson.Result) Origin {
		o := Origin{Body: firstOf(payload, "event.text", "event.message.text", "text")}
		channel, ts := firstOf(payload, "event.channel", "event.item.channel"), firstOf(payload, "event.message.ts", "event.item.ts", "event.ts")
		if channel != "" && ts != "" {
			o.Link = "https://slack.com/archives/" + channel + "/p" + strings.ReplaceAll(ts, ".", "")
		}
		return o
	},
}

func verifySlack(h http.Header, secret string, now time.Time, body []byte) error {
	timestamp := h.Get("X-Slack-Request-Timestamp")
	if timestamp == "" {
		return missingHeader("X-Slack-Request-Timestamp")
	}
	if err := signature.CheckTimestamp(timestamp, now); err != nil {
		return err
	}
	return signatureHeader{name: "X-Slack-Signature", prefix: "v0="}.check(h, secret, "v0:"+timestamp+":", body)
}

func describeSlack(_ http.Header, payload string) Facts {
	m := slackAuthors.read(payload, "type", "challenge", "ssl_check", "event", "event_id", "trigger_id",
		"command", "text", "user_id", "user_name", "channel_id", "channel_name",
		"user", "channel", "message", "original_message", "actions", "view", "callback_id")
	kind := m.first("type")
	switch {
	case kind == "url_verification", m.first("ssl_check") != "":
		return Facts{Kind: cmp.Or(kind, "ssl_check"), Handshake: true, ownReply: true, reply: text.Line(m.first("challenge"), maxChallenge)}
	case m.first("command") != "":
		return describeSlashCommand(m)
	case m["user"].IsObject():
		return describeSlackInteraction(m)
	case m["event"].IsObject():
		return describeSlackEvent(m)
	}
	return Facts{DeliveryID: m.first("event_id"), Kind: kind}
}

// slackSubscriptions maps a message's channel_type to the name that an app
// subscribes by, so that a filter can use it too.
var slackSubscriptions = map[string]string{
	"channel": "message.channels", "group": "message.groups", "im": "message.im", "mpim": "message.mpim", "app_home": "message.app_home",
}

func describeSlackEvent(m members) Facts {
	f := Facts{
		DeliveryID: m.first("event_id"),
		Kind:       m.first("event.type"),
		Action:     m.first("event.subtype"),
		// An edit names its user only inside the message.
		Sender: m.first("event.user", "event.user.id", "event.user_id", "event.bot_id",
			"event.message.edited.user", "event.message.user", "event.message.bot_id"),
	}
	if f.Kind == "message" {
		f.otherKinds = []string{slackSubscriptions[m.first("event.channel_type")]}
	}
	slackAuthors.eachAuthor(m, setting{}, f.addAuthor)
	channel := m.first("event.channel", "event.channel.id", "event.channel_id", "event.item.channel")
	f.Subject = subjectOf("slack", channel, "/", m.first("event.thread_ts", "event.message.thread_ts", "event.previous_message.thread_ts",
		"event.message.ts", "event.deleted_ts", "event.item.ts", "event.ts"))
	f.Title = headline(sentence(cmp.Or(f.Action, f.Kind, "Slack event"))+text.Prefixed(" by ", f.Sender), channel,
		m.first("event.text", "event.message.text", "event.reaction", "event.channel.name"))
	return f
}

// describeSlashCommand asks for an empty reply, as describeSlackInteraction does:
// Slack would show anything else in the channel. Neither has an event_id, but
// each use has a trigger_id of its own.
func describeSlashCommand(m members) Facts {
	command := m.first("command")
	return Facts{
		DeliveryID: m.first("trigger_id"),
		Kind:       "slash_command",
		Action:     strings.TrimPrefix(command, "/"),
		Sender:     m.first("user_id"),
		Title: headline(command+text.Prefixed(" by ", m.first("user_name", "user_id")),
			cmp.Or(text.Prefixed("#", m.first("channel_name")), m.first("channel_id")), m.first("text")),
		ownReply: true,
	}
}

func describeSlackInteraction(m members) Facts {
	f := Facts{
		DeliveryID: m.first("trigger_id"),
		Kind:       m.first("type"),
		Action:     m.first("actions.0.action_id", "callback_id", "view.callback_id"),
		Sender:     m.first("user.id"),
		Subject:    subjectOf("slack", m.first("channel.id"), "/", m.first("message.thread_ts", "message.ts")),
		ownReply:   true,
	}
	slackAuthors.eachAuthor(m, setting{}, f.addAuthor)
	f.Title = headline(sentence(cmp.Or(f.Kind, "interaction"))+text.Prefixed(" by ", m.first("user.username", "user.id")),
		cmp.Or(text.Prefixed("#", m.first("channel.name")), m.first("channel.id")), cmp.Or(m.first("actions.0.text.text", "view.title.text"), f.Action))
	return f
}
