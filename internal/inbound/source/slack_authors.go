package source

const slackChannels = "channel event.channel"

// slackQuoted are the messages that a payload holds beside the sender's own.
var slackQuoted = func() string {
	outer := "event.message event.previous_message event.root event.item.message message original_message " + paths(slackChannels, "latest")
	return outer + " " + paths(outer, "root message previous_message")
}()

var (
	// A new message has its members in the event itself.
	slackMessages    = "event " + slackQuoted
	slackAttachments = paths(slackMessages, "attachments.#")
	slackForwarded   = paths(slackAttachments, "message_blocks.#.message")
	// slackHolders may each have files or a comment on one.
	slackHolders = slackMessages + " event.item " + slackAttachments + " " + slackForwarded
)

var slackAuthors = newAuthorTable(
	under(slackQuoted, credit{by: "user bot_id"}),
	under(slackAttachments,
		// This is a forwarded message, or the preview of a page that anyone may have
		// written. Any other attachment is the message's own.
		credit{text: "author_id from_url original_url app_unfurl_url", by: "author_id"},
	),
	under(slackHolders, credit{at: "comment", text: "comment", by: "user"}),
	under(paths(slackHolders, "file files.#"),
		// Some events give only a file's id.
		credit{text: "user name title preview plain_text alt_txt transcription", by: "user"},
		credit{at: "last_editor editors.#", by: itself},
		credit{at: "initial_comment", text: "comment", by: "user"},
		// An email's user is whoever brought it into Slack.
		credit{text: "from subject"},
		credit{at: "mode", when: startsWith("email")},
	),
	[]credit{
		{at: paths(slackChannels, "topic purpose"), text: "value", by: "creator"},
		{at: "event.room", text: "name", by: "created_by"},
		// These come from another workspace, a workflow or a request, and name their
		// writers in no one way.
		{at: paths("event", "invite invite_request app_request inputs")},
	},
)
