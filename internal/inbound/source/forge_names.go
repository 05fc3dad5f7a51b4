package source

import "maps"

func forgeEventNames(known map[string]string) eventNames {
	names := eventNames{example: "pull_request.opened", actionAt: ".payload.action", known: map[string]string{
		"push": "", "create": "", "delete": "", "fork": "", "status": "", "issue_comment": "created edited deleted",
		"workflow_run": "requested in_progress completed", "workflow_job": "queued waiting in_progress completed",
	}, meant: map[string]string{
		"issue": "issues", "comment": "issue_comment", "pushes": "push", "pr": "pull_request", "merge_request": "pull_request",
		"pull_request.merged": "pull_request.closed",
	}}
	maps.Copy(names.known, known)
	return names
}

const itemActions = "opened edited closed reopened assigned unassigned milestoned demilestoned "

var githubEventNames = forgeEventNames(map[string]string{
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
	"repository_dispatch":         "", // its action is whatever the caller chose
})

var giteaEventNames = forgeEventNames(map[string]string{
	"pull_request": itemActions + "label_updated label_cleared synchronized review_requested review_request_removed",
	"issues":       itemActions + "label_updated label_cleared",
	"release":      "published updated deleted",

	"pull_request_approved": "reviewed",
	"pull_request_rejected": "reviewed",
	"pull_request_comment":  "reviewed",
})
