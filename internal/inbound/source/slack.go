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

// maxChallenge is many times the length of Slack's.
const maxChallenge = 1024

// slack takes events, slash commands and interactive payloads at one URL.
var slack = Source{
	Name:        "slack",
	Label:       "Slack",
	Retries:     6 * time.Minute,
	Advice:      "Give this webhook the Signing Secret from the app's Basic Information page first, then enter the URL as Request URL under Event Subscriptions.",
	Dictates:    true,
	naming:      byUserID,
	events:      slackEventNames,
	status:      http.StatusOK,
	checkSecret: checkLiteralSecret,
	verify:      verifySlack,
	describe:    describeSlack,
	excerpt:     excerptAt("event.text", "event.message.text", "text"),
	Brief:       slackBrief,
}

var slackEventNames = eventNames{example: "app_mention", handshakes: "url_verification ssl_check", known: map[string]string{
	"message": "channels groups im mpim app_home message_changed message_deleted", "app_mention": anyAction, "slash_command": anyAction,
	"block_actions": anyAction, "view_submission": anyAction, "reaction_added": "", "assistant_thread_started": "",
}, meant: map[string]string{
	"mention": "app_mention", "command": "slash_command", "commands": "slash_command",
	"message_changed": "message.message_changed", "message_deleted": "message.message_deleted", "bot_message": "message.bot_message",
	"file_share": "message.file_share", "thread_broadcast": "message.thread_broadcast",
}}

// slackBrief has a message's text and not its blocks, which say the same at length.
var slackBrief = brief.NewShape(
	"type team_id command text user_id channel_id response_url trigger_id callback_id user.id channel.id view.callback_id view.private_metadata view.state.values",
	paths("actions.#", "action_id value selected_option.value"),
	paths("event", "type subtype channel channel.id channel_type user.id reaction item.channel item.ts deleted_ts file_id"),
	paths("event.assistant_thread", "user_id channel_id thread_ts context.channel_id"),
	paths("event event.message message", "user bot_id text ts thread_ts files.#.id files.#.name attachments.#.title attachments.#.text"),
)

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
	m := slackAuthors.read(payload, "type", "challenge", "ssl_check", "event", "event_id", "trigger_id", "api_app_id", "authorizations",
		"command", "text", "user_id", "user_name", "channel_id", "channel_name",
		"user", "channel", "message", "original_message", "actions", "view", "callback_id", "action_ts")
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
		// An edit or a deletion names its user only inside the message.
		Sender: m.first("event.user", "event.user.id", "event.user_id", "event.bot_id", "event.assistant_thread.user_id",
			"event.message.edited.user", "event.message.user", "event.message.bot_id", "event.previous_message.user", "event.previous_message.bot_id"),
	}
	if f.Kind == "message" {
		f.otherKinds = []string{slackSubscriptions[m.first("event.channel_type")]}
	}
	slackAuthors.eachAuthor(m, setting{}, f.addAuthor)
	channel := m.first("event.channel", "event.channel.id", "event.channel_id", "event.item.channel", "event.assistant_thread.channel_id")
	f.Subject = slackSubject(channel, m.first("event.thread_ts", "event.message.thread_ts", "event.previous_message.thread_ts", "event.assistant_thread.thread_ts"),
		m.first("event.message.ts", "event.deleted_ts", "event.item.ts", "event.ts"))
	f.URL = slackLink(channel, m.first("event.message.ts", "event.item.ts", "event.ts"))
	f.At, f.Said = timeOf(m.first("event.event_ts", "event.ts")), f.Kind == "message" || f.Kind == "app_mention"
	// When the app's bot joins a channel, somebody else has invited it.
	f.Own = f.Kind != "member_joined_channel" && isSlackApp(m, f.Sender)
	if f.Said {
		readSlackMessage(m, channel, &f)
	}
	f.Title = headline(sentence(cmp.Or(f.Action, f.Kind, "Slack event"))+text.Prefixed(" by ", f.Sender), channel,
		m.first("event.text", "event.message.text", "event.reaction", "event.channel.name"))
	return f
}

// isSlackApp reports whether user is the bot of the app that the event is for. An
// authorization that is no bot's is a person's, who installed the app.
func isSlackApp(m members, user string) (is bool) {
	m["authorizations"].ForEach(func(_, grant gjson.Result) bool {
		is = user != "" && firstOf(grant, "user_id") == user && grant.Get("is_bot").Type == gjson.True
		return !is
	})
	return is
}

// readSlackMessage adds what is known of the message that an event tells of.
func readSlackMessage(m members, channel string, f *Facts) {
	message := m["event"]
	for _, path := range []string{"event.previous_message", "event.message"} {
		if inner := m.get(path); inner.IsObject() {
			message, f.Revised = inner, true
		}
	}
	if ts := cmp.Or(m.first("event.deleted_ts"), firstOf(message, "ts")); ts != "" {
		f.Message = channel + "/" + ts
	}
	f.senderAlias = firstOf(message, "bot_id")
	// What the app posts under another name, or with a person's token, still has the app's id.
	if app := firstOf(message, "app_id", "bot_profile.app_id"); app != "" && app == m.first("api_app_id") {
		f.Own = true
	}
	// Slack changes a message by itself to add a preview, a language or a count of replies.
	before := m.get("event.previous_message")
	untouched := before.IsObject() && firstOf(before, "text") == firstOf(message, "text") && firstOf(before, "edited.ts") == firstOf(message, "edited.ts")
	f.Echo = f.Action == "message_replied" || f.Action == "message_changed" && untouched
}

// slackSubject is a message's thread. People go on with a direct conversation
// without one, so there it is the channel, whose id begins with a D.
func slackSubject(channel, thread, message string) string {
	if thread == "" && message != "" && strings.HasPrefix(channel, "D") {
		return subjectOf("slack", channel)
	}
	return subjectOf("slack", channel, "/", cmp.Or(thread, message))
}

func slackLink(channel, message string) string {
	if channel == "" || message == "" {
		return ""
	}
	return "https://slack.com/archives/" + channel + "/p" + strings.ReplaceAll(message, ".", "")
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
		Said:     true,
		ownReply: true,
	}
}

func describeSlackInteraction(m members) Facts {
	f := Facts{
		DeliveryID: m.first("trigger_id"),
		Kind:       m.first("type"),
		Action:     m.first("actions.0.action_id", "callback_id", "view.callback_id"),
		Sender:     m.first("user.id"),
		Subject:    slackSubject(m.first("channel.id"), m.first("message.thread_ts"), m.first("message.ts")),
		URL:        slackLink(m.first("channel.id"), m.first("message.ts")),
		At:         timeOf(m.first("actions.0.action_ts", "action_ts")),
		ownReply:   true,
	}
	slackAuthors.eachAuthor(m, setting{}, f.addAuthor)
	f.Title = headline(sentence(cmp.Or(f.Kind, "interaction"))+text.Prefixed(" by ", m.first("user.username", "user.id")),
		cmp.Or(text.Prefixed("#", m.first("channel.name")), m.first("channel.id")), cmp.Or(m.first("actions.0.text.text", "view.title.text"), f.Action))
	return f
}
