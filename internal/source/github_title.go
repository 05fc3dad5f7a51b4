package source

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

// githubEvent holds the members of a payload that a title is made from. They
// are searched only when needed, and the fields wanted come early in each.
type githubEvent struct {
	kind, action                 string
	ref, refType, state, context string
	deleted                      bool

	repository, organization       gjson.Result
	pullRequest, issue, discussion gjson.Result
	comment, review, label         gjson.Result
	headCommit, forkee             gjson.Result
	// own is the member named after the event, such as release in a release event.
	own gjson.Result
}

func (e *githubEvent) note(key string, value gjson.Result) {
	if key == e.kind {
		e.own = value
	}
	switch key {
	case "action":
		e.action = value.Str
	case "ref":
		e.ref = value.Str
	case "ref_type":
		e.refType = value.Str
	case "state":
		e.state = value.Str
	case "context":
		e.context = value.Str
	case "deleted":
		e.deleted = value.Type == gjson.True
	case "repository":
		e.repository = value
	case "organization":
		e.organization = value
	case "pull_request":
		e.pullRequest = value
	case "issue":
		e.issue = value
	case "discussion":
		e.discussion = value
	case "comment":
		e.comment = value
	case "review":
		e.review = value
	case "label":
		e.label = value
	case "head_commit":
		e.headCommit = value
	case "forkee":
		e.forkee = value
	case "alert", "member", "team", "rule":
		if !e.own.Exists() {
			e.own = value
		}
	}
}

// title has the form "<what happened> in <where>: <detail>". The free text
// comes last, so that a cut takes only that.
func (e *githubEvent) title(sender string) string {
	what, detail := e.headline(sender)
	where := firstOf(e.repository, "full_name")
	if where == "" {
		where = firstOf(e.organization, "login")
	}
	return what + prefixed(" in ", where) + prefixed(": ", detail)
}

func (e *githubEvent) headline(sender string) (what, detail string) {
	if item, title := e.item(); item != "" {
		return e.itemHeadline(item, sender), title
	}
	by := prefixed(" by ", sender)
	switch e.kind {
	case "push":
		ref := strings.TrimPrefix(e.ref, "refs/heads/")
		if tag, ok := strings.CutPrefix(e.ref, "refs/tags/"); ok {
			ref = "tag " + tag
		}
		if e.deleted {
			return "Push deleted " + ref, ""
		}
		return "Push" + prefixed(" to ", ref), firstLine(firstOf(e.headCommit, "message"))
	case "create", "delete":
		return sentence(cmp.Or(e.refType, "ref")) + " " + e.ref + " " + e.kind + "d", ""
	case "release":
		return "Release " + firstOf(e.own, "tag_name") + " " + e.verb(), firstOf(e.own, "name")
	case "workflow_run", "workflow_job", "check_run", "check_suite":
		outcome := e.verb()
		if conclusion := firstOf(e.own, "conclusion"); conclusion != "" && e.action == "completed" {
			outcome += " (" + words(conclusion) + ")"
		}
		branch := prefixed(" on ", firstOf(e.own, "head_branch"))
		return sentence(e.kind) + " " + outcome + branch, firstOf(e.own, "name", "app.name")
	case "status":
		return "Commit status " + e.state, e.context
	case "deployment_status":
		return "Deployment " + words(firstOf(e.own, "state")), firstOf(e.own, "environment")
	case "commit_comment":
		return "Commit comment " + e.verb() + by, firstLine(firstOf(e.comment, "body"))
	case "fork":
		return "Fork created" + by, firstOf(e.forkee, "full_name")
	case "star", "watch":
		return sentence(e.kind) + " " + e.verb() + by, ""
	case "gollum":
		return "Wiki changed" + by, ""
	}
	return sentence(cmp.Or(e.kind, "GitHub event")) + " " + e.verb(), firstOf(e.own,
		"title", "name", "summary", "login", "environment", "security_advisory.summary", "rule.description",
		"secret_type_display_name", "affected_package_name")
}

// item names the pull request, issue or discussion that the event is about.
func (e *githubEvent) item() (name, title string) {
	var object gjson.Result
	switch {
	case e.pullRequest.IsObject():
		name, object = "PR", e.pullRequest
	case e.issue.IsObject():
		name, object = "Issue", e.issue
		// GitHub reports a comment on a pull request as one on an issue.
		if e.kind == "issue_comment" && e.issue.Get("pull_request").IsObject() {
			name = "PR"
		}
	case e.discussion.IsObject():
		name, object = "Discussion", e.discussion
	default:
		return "", ""
	}
	return name + prefixed(" #", firstOf(object, "number")), firstOf(object, "title")
}

func (e *githubEvent) itemHeadline(item, sender string) string {
	by := prefixed(" by ", sender)
	switch e.kind {
	case "issue_comment", "discussion_comment":
		return e.remark("Comment") + by + " on " + item
	case "pull_request_review_comment":
		return e.remark("Review comment") + by + " on " + item
	case "pull_request_review_thread":
		return e.remark("Review thread") + by + " on " + item
	case "pull_request_review":
		switch state := strings.ToLower(firstOf(e.review, "state")); {
		case e.action == "submitted" && state == "approved":
			return item + " approved" + by
		case e.action == "submitted" && state == "changes_requested":
			return "Changes requested" + by + " on " + item
		}
		return e.remark("Review") + by + " on " + item
	}
	switch e.action {
	case "synchronize":
		return item + " updated"
	case "labeled", "unlabeled":
		return item + " " + e.action + prefixed(" ", firstOf(e.label, "name"))
	case "closed":
		if e.pullRequest.Get("merged").Type == gjson.True {
			return item + " merged"
		}
	}
	return item + " " + e.verb()
}

// remark adds the action to a noun such as "Comment", unless the thing is new.
func (e *githubEvent) remark(noun string) string {
	if e.action == "created" || e.action == "submitted" {
		return noun
	}
	return noun + " " + e.verb()
}

func (e *githubEvent) verb() string { return words(e.action) }

// words turns an identifier such as ready_for_review into words.
func words(identifier string) string { return strings.ReplaceAll(identifier, "_", " ") }

// sentence is words with a capital letter.
func sentence(identifier string) string {
	s := words(identifier)
	if s != "" && 'a' <= s[0] && s[0] <= 'z' {
		return strings.ToUpper(s[:1]) + s[1:]
	}
	return s
}
