package source

import (
	"strings"

	"github.com/tidwall/gjson"
)

// The forges' credits go by a member's name alone, because the event header is
// not signed.
const (
	forgeUser = "user.login user.username"

	forgeIssues = "issue sub_issue parent_issue blocked_issue blocking_issue changes.old_issue changes.new_issue"
	// The pull requests that a run or a check lists are only pointers.
	forgePulls = "pull_request pull_requests.#"
	forkOwner  = "user.login repo.owner.login repo.owner.username"
)

var forgeCredits = []credit{
	{at: forgeIssues + " " + forgePulls + " comment", by: forgeUser},
	{at: "release", by: "author.login author.username"},
	// An address that is linked to no account has no login, and so could never be
	// listed. Whoever pushed such a commit answers for it.
	{at: "commits.# commit head_commit", by: "author.username author.login", ifNamed: true},

	// A fork's branch name, description and commits are its owner's text, whoever
	// set the event off.
	{at: paths(forgePulls, "~head"), by: forkOwner, ifNamed: true, when: notTheOwner(forkOwner)},
	{at: "workflow_run.head_repository", by: "owner.login", ifNamed: true, when: notTheOwner("owner.login")},

	{at: "workflow_run", by: "actor.login actor.username"},
	{at: "workflow_run", when: func(_ setting, run gjson.Result) bool {
		_, ordinary := ordinaryTriggers[run.Get("event").Str]
		deletedFork := run.Get("head_repository").Raw == "null"
		return !ordinary || deletedFork
	}},
	// The sender of a later attempt is whoever asked for it.
	{at: "workflow_job", when: func(_ setting, job gjson.Result) bool { return job.Get("run_attempt").Num > 1 }},
}

var githubAuthors = newAuthorTable(forgeCredits, []credit{
	{at: "review thread.comments.# discussion answer old_answer changes.old_discussion changes.new_discussion", by: forgeUser},
	{at: paths(forgeIssues, "pinned_comment"), by: forgeUser},
	{at: paths(forgePulls, "~auto_merge"), text: "commit_title commit_message", by: "enabled_by.login"},
	{at: "forkee", by: "owner.login"},
	{at: "repository_advisory", by: "author.login"},
	{at: "milestone project project_card projects_v2 projects_v2.latest_status_update projects_v2_status_update deployment deployment_status", by: "creator.login"},
	// Any other item is only a pointer.
	{at: "projects_v2_item", by: "creator.login", when: func(_ setting, item gjson.Result) bool { return item.Get("content_type").Str == "DraftIssue" }},
	// A container has no author.
	{at: paths("package registry_package", "package_version.author package_version.release.author"), by: "login"},

	{at: "alert", text: "dismissed_comment", by: "dismissed_by.login"},
	{at: "alert", text: "resolution_comment", by: "resolved_by.login"},
	{at: "alert", text: "push_protection_bypass_request_comment", by: "push_protection_bypassed_by.login"},
	{at: "alert", text: "push_protection_bypass_request_reviewer_comment", by: "push_protection_bypass_request_reviewer.login"},
	{at: "alert", text: "closure_request_reviewer_comment", by: "closure_request_reviewer.login"},
	{at: "alert.closure_request_comment"},
	{at: "alert.most_recent_instance.ref alert.instances.#.ref", when: startsWith("refs/pull/")},

	// Its commit quotes a pull request, and names no login.
	{at: "merge_group"},
	// A status may be on a commit that no branch holds, as a fork's is.
	{at: "commit", when: func(in setting, _ gjson.Result) bool { return !in.onBranch }},
	// A check names no owner. A fork's lists no pull request, and may have no
	// branch. The sender is taken for the pusher, except of a request to run again.
	{at: "check_suite check_run.check_suite", when: func(in setting, suite gjson.Result) bool {
		return !suite.Get("pull_requests.0").Exists() && (suite.Get("head_branch").Str == "" || in.action == "rerequested" || in.action == "requested_action")
	}},
})

// A review on Gitea names nobody, and is always the sender's. So is a new fork's
// name and description.
var giteaAuthors = newAuthorTable(forgeCredits, []credit{
	// Gitea credits imported text to a local user, and notes its writer's name on
	// the other site, which proves nothing here.
	{at: "issue comment pull_request", text: "original_author"},
	{at: "package.creator", by: "login username"},
	{at: "context commit", when: func(in setting, _ gjson.Result) bool {
		return !forOwnCommit(in.context, in.sender)
	}},
})

// forOwnCommit reports whether a status on Gitea is for a commit that was pushed
// to the repository itself. The payload names no branch, and a fork's commit can
// claim any author. All that tells is the part of the context that the CI system
// writes, as the rest comes from the commit's own workflow.
func forOwnCommit(context, sender string) bool {
	if sender == "gitea-actions" {
		return strings.HasSuffix(context, " (push)") || strings.HasSuffix(context, " (release)")
	}
	return strings.HasPrefix(context+"/", "ci/woodpecker/push/") || context == "continuous-integration/drone/push"
}

// ordinaryTriggers set off a team's own CI. A run for anything else, such as a
// review or a comment, is named after something that its actor need not have
// written. The value is false where that can be so for an ordinary run too, and
// its name must stay out of the title.
var ordinaryTriggers = map[string]bool{
	"": true, "push": true, "create": true, "delete": true, "release": true, "registry_package": true, "page_build": true, "dynamic": true,
	"schedule": true, "workflow_dispatch": true, "repository_dispatch": true, "workflow_call": true, "deployment": true, "deployment_status": true,
	"pull_request": false, "workflow_run": false,
	// This is Gitea's name for a push to a pull request. Its runs for a label, an
	// assignment, a milestone or a request for review stay out: a teammate does those
	// to a stranger's pull request, and a run there does not say that it is a fork's.
	"pull_request_sync": false,
}

// notTheOwner passes over what the repository's own account is named for, since
// that may be an organization.
func notTheOwner(by string) func(setting, gjson.Result) bool {
	return func(in setting, value gjson.Result) bool {
		owner, _, _ := strings.Cut(in.repo, "/")
		return !equalFold(credit{by: by}.author(value), owner)
	}
}

func startsWith(prefix string) func(setting, gjson.Result) bool {
	return func(_ setting, value gjson.Result) bool { return strings.HasPrefix(value.Str, prefix) }
}
