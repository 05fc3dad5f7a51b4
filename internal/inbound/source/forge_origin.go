package source

import (
	"cmp"

	"github.com/tidwall/gjson"
)

// remarks are the events that carry a comment or a review. The last three are Gitea's.
var remarks = map[string]bool{
	"issue_comment": true, "discussion_comment": true, "commit_comment": true,
	"pull_request_review": true, "pull_request_review_comment": true, "pull_request_review_thread": true,
	"pull_request_approved": true, "pull_request_rejected": true, "pull_request_comment": true,
}

// url is the page of the narrowest thing that the payload holds. Gitea's review has none of its own.
func (e *forgeEvent) url(item forgeItem) string {
	if url := cmp.Or(firstOf(e.comment, "html_url"), firstOf(e.review, "html_url"), item.url, firstOf(e.page, "html_url"), e.compare); url != "" {
		return url
	}
	return firstOf(e.repository, "html_url")
}

// happenedAt never takes a commit's date, which its author chooses. A release's created_at is one.
func (e *forgeEvent) happenedAt(item forgeItem) string {
	switch {
	case item.noun != "" || e.comment.IsObject():
		return cmp.Or(firstOf(e.comment, "updated_at"), firstOf(e.review, "submitted_at"), item.updatedAt)
	case e.kind == "push", e.kind == "create", e.kind == "delete":
		return firstOf(e.repository, "pushed_at", "updated_at") // Gitea has only the second
	}
	return cmp.Or(e.updatedAt, firstOf(e.own, "updated_at", "completed_at", "started_at"))
}

func forgeExcerpt(payload gjson.Result) string {
	for _, key := range []string{
		"comment", "review", "pull_request", "issue", "discussion", "release",
		"workflow_job", "workflow_run", "check_run", "alert", "milestone",
	} {
		if item := payload.Get(key); item.IsObject() {
			return firstOf(item, "body", "content")
		}
	}
	return payload.Get("head_commit.message").Str
}
