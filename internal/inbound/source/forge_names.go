package source

import "maps"

// forgeEventNames adds what the forges share to one's own.
func forgeEventNames(own eventNames) eventNames {
	names := eventNames{example: "pull_request.opened", actionAt: ".payload.action", known: map[string]string{
		"push": "", "create": "", "delete": "", "fork": "", "status": "", "issue_comment": "created edited deleted",
		"workflow_run": "requested in_progress completed", "workflow_job": "queued waiting in_progress completed",
	}, meant: map[string]string{
		"issue": "issues", "comment": "issue_comment", "comments": "issue_comment", "note": "issue_comment", "pushes": "push", "tag_push": "push",
		"pr": "pull_request", "merge_request": "pull_request", "pipeline": "workflow_run", "pull_request.merged": "pull_request.closed",
		// Gitea's settings have these, and its deliveries do not.
		"issue_assign": "issues.assigned", "issue_label": "issues.labeled", "issue_milestone": "issues.milestoned",
		"pull_request_assign": "pull_request.assigned", "pull_request_label": "pull_request.labeled", "pull_request_milestone": "pull_request.milestoned",
		"pull_request_sync": "pull_request.synchronize", "pull_request_review_request": "pull_request.review_requested",
		"issues_only": "issues", "pull_request_only": "pull_request",
	}}
	maps.Copy(names.known, own.known)
	maps.Copy(names.meant, own.meant)
	names.handshakes, names.allActions = own.handshakes, own.allActions
	return names
}

const itemActions = "opened edited closed reopened assigned unassigned milestoned demilestoned "

var githubEventNames = forgeEventNames(eventNames{handshakes: "ping", known: map[string]string{
	"pull_request": itemActions + "labeled unlabeled locked unlocked synchronize ready_for_review converted_to_draft " +
		"review_requested review_request_removed auto_merge_enabled auto_merge_disabled enqueued dequeued",
	"issues":     itemActions + "labeled unlabeled locked unlocked deleted pinned unpinned transferred typed untyped",
	"discussion": "created edited deleted closed reopened answered unanswered labeled unlabeled category_changed",
	"release":    "created edited deleted published unpublished prereleased released",

	"pull_request_review":         "submitted edited dismissed",
	"pull_request_review_comment": "created edited deleted",
	"pull_request_review_thread":  "resolved unresolved",
	"discussion_comment":          "created edited deleted",
	"commit_comment":              "created",
	"check_run":                   "created completed rerequested requested_action",
	"check_suite":                 "requested rerequested completed",
	"dependabot_alert":            "created fixed dismissed reopened reintroduced",
	"code_scanning_alert":         "created fixed reopened",
	"secret_scanning_alert":       "created resolved reopened",
	"deployment":                  "created",
	"deployment_status":           "created",
	"merge_group":                 "checks_requested destroyed",
	"workflow_dispatch":           "",
	"repository_dispatch":         anyAction,
}, meant: map[string]string{
	"wiki": "gollum", "pull_request_comment": "issue_comment", "pull_request_target": "pull_request",
	"pull_request_approved": "pull_request_review", "pull_request_rejected": "pull_request_review",
	"pull_request_review.approved": "pull_request_review.submitted",
}})

var giteaEventNames = forgeEventNames(eventNames{allActions: true, known: map[string]string{
	"pull_request": itemActions + "deleted label_updated label_cleared synchronized review_requested review_request_removed",
	"issues":       itemActions + "deleted label_updated label_cleared",
	"wiki":         "created edited deleted", "repository": "created deleted", "package": "created deleted",
	"release": "published updated deleted",

	"pull_request_approved": "reviewed",
	"pull_request_rejected": "reviewed",
	"pull_request_comment":  "reviewed",
}, meant: map[string]string{
	"gollum": "wiki", "check_run": "workflow_job", "check_suite": "workflow_run",
	"pull_request_review": "pull_request_approved,pull_request_rejected,pull_request_comment", "pull_request_review_comment": "pull_request_comment",
	"pull_request_review_approved": "pull_request_approved", "pull_request_review_rejected": "pull_request_rejected",
}})
