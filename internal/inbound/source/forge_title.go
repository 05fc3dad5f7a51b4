package source

import (
	"cmp"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// title has the form "<what happened> in <where>: <detail>". The free text
// comes last, so that a cut takes only that.
func (e *forgeEvent) title(item forgeItem) string {
	if item.noun != "" {
		return headline(e.itemNews(item.noun+text.Prefixed(" #", item.number)), e.where(), item.title)
	}
	what, detail := e.news()
	return headline(what, e.where(), detail)
}

// plainNouns are for events whose own name does not say what they are about.
var plainNouns = map[string]string{
	"meta": "Webhook", "projects_v2": "Project", "projects_v2_item": "Project item", "github_app_authorization": "App authorization",
	"installation": "App installation", "marketplace_purchase": "Marketplace plan", "wiki": "Wiki page", "": "Event",
}

func (e *forgeEvent) news() (what, detail string) {
	by := text.Prefixed(" by ", e.sender)
	happened := cmp.Or(plainNouns[e.kind], sentence(e.kind)) + " " + e.verb()
	switch e.kind {
	case "push":
		if e.deleted {
			return "Push deleted " + shortRef(e.ref), ""
		}
		return "Push" + text.Prefixed(" to ", shortRef(e.ref)), firstLine(firstOf(e.headCommit, "message"))
	case "create", "delete":
		return sentence(cmp.Or(e.refType, "ref")) + " " + e.ref + " " + e.kind + "d", ""
	case "release":
		return "Release " + firstOf(e.own, "tag_name") + " " + e.verb(), firstOf(e.own, "name")
	case "workflow_run", "workflow_job", "check_run", "check_suite":
		if conclusion := firstOf(e.own, "conclusion"); conclusion != "" && e.action == "completed" {
			happened += " (" + text.Words(conclusion) + ")"
		}
		branch, name := e.ciNames()
		return happened + text.Prefixed(" on ", branch), name
	case "workflow_dispatch":
		return "Workflow dispatched" + by + text.Prefixed(" on ", shortRef(e.ref)), e.name
	case "repository_dispatch":
		return "Repository dispatch" + by, e.action
	case "merge_group":
		return happened + text.Prefixed(" on ", shortRef(firstOf(e.own, "base_ref"))), firstLine(firstOf(e.own, "head_commit.message"))
	case "status":
		return "Commit status " + e.state + text.Prefixed(" on ", e.sha[:min(len(e.sha), 7)]), e.context
	case "deployment_status":
		return "Deployment " + past(firstOf(e.own, "state")), firstOf(e.own, "environment")
	case "commit_comment":
		return e.remark("Commit comment") + by, firstLine(firstOf(e.comment, "body"))
	case "fork":
		return "Fork created" + by, firstOf(e.forkee, "full_name")
	case "star", "watch": // GitHub's watch event is about stars too
		if e.action == "deleted" {
			return "Star removed" + by, ""
		}
		return "Star added" + by, ""
	case "github_app_authorization":
		return happened + by, ""
	case "gollum":
		return "Wiki page " + cmp.Or(e.own.Get("0.action").Str, "changed") + by, e.own.Get("0.title").Str
	case "public":
		return "Repository made public", ""
	case "repository":
		return happened, ""
	case "repository_import":
		return "Repository import " + past(e.state), ""
	case "page_build":
		return "Pages site " + firstOf(e.own, "status"), firstOf(e.own, "error.message")
	case "installation_repositories":
		return "App installation's repositories " + e.verb(), e.own.Get("0.full_name").Str
	case "member", "organization":
		return happened, firstOf(e.person, "login", "user.login", "email")
	case "org_block":
		return "User " + e.verb(), firstOf(e.person, "login")
	case "membership":
		return "Team member " + firstOf(e.person, "login") + " " + e.verb(), firstOf(e.own, "name")
	case "team_add":
		return "Team given access", firstOf(e.own, "name")
	case "sponsorship":
		return happened + by + text.Prefixed(" for ", firstOf(e.own, "sponsorable.login")), firstOf(e.own, "tier.name")
	case "marketplace_purchase":
		return happened + text.Prefixed(" for ", firstOf(e.own, "account.login")), firstOf(e.own, "plan.name")
	}
	return happened, cmp.Or(firstOf(e.own, "title", "name", "summary", "note", "environment", "content_type",
		"security_advisory.summary", "rule.description", "secret_type_display_name", "affected_package_name"), e.name)
}

// ciNames returns the branch and the name of a run, a job or a check. It leaves
// out what a stranger may have written without the payload saying so.
func (e *forgeEvent) ciNames() (branch, name string) {
	branch, name = firstOf(e.own, "head_branch", "check_suite.head_branch"), firstOf(e.own, "name", "app.name")
	switch {
	case e.kind == "workflow_run": // a fork's owner is checked, but a workflow can name its runs after a pull request
		if !ordinaryTriggers[firstOf(e.own, "event")] {
			name = ""
		}
		return branch, cmp.Or(name, e.name)
	case e.suite.Get("pull_requests.0").Exists(): // a fork's check lists none
		return branch, name
	case branch != firstOf(e.repository, "default_branch"):
		branch = ""
	}
	return branch, cmp.Or(firstOf(e.own, "app.name"), text.Prefixed("job ", firstOf(e.own, "id")))
}

func (e *forgeEvent) itemNews(item string) string {
	by := text.Prefixed(" by ", e.sender)
	switch e.kind {
	case "issue_comment", "discussion_comment":
		return e.remark("Comment") + by + " on " + item
	case "pull_request_review_comment":
		return e.remark("Review comment") + by + " on " + item
	case "pull_request_review_thread":
		return e.remark("Review thread") + by + " on " + item
	case "pull_request_review", "pull_request_approved", "pull_request_rejected", "pull_request_comment": // the last three are Gitea's
		state := ""
		if e.action == "submitted" {
			state = strings.ToLower(firstOf(e.review, "state"))
		}
		switch {
		case state == "approved", e.kind == "pull_request_approved":
			return item + " approved" + by
		case state == "changes_requested", e.kind == "pull_request_rejected":
			return "Changes requested" + by + " on " + item
		}
		return e.remark("Review") + by + " on " + item
	}
	switch e.action {
	case "synchronize", "synchronized":
		return item + " updated"
	case "labeled", "unlabeled":
		return item + " " + e.action + text.Prefixed(" ", firstOf(e.label, "name"))
	case "assigned":
		return item + " assigned" + text.Prefixed(" to ", firstOf(e.person, "login"))
	case "review_requested":
		return item + " review requested" + text.Prefixed(" from ", firstOf(e.person, "login", "name"))
	case "closed":
		if e.pullRequest.Get("merged").Bool() {
			return item + " merged"
		}
	}
	return item + " " + e.verb()
}

// remark adds the action to a noun such as "Comment", unless the thing is new.
func (e *forgeEvent) remark(noun string) string {
	if e.action == "created" || e.action == "submitted" || e.action == "reviewed" {
		return noun
	}
	return noun + " " + e.verb()
}

func (e *forgeEvent) verb() string { return past(e.action) }
