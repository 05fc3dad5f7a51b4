package source

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// forgeEvent is a payload from GitHub, or from Gitea, which follows its layout.
// The members that it holds are searched only when needed, and the fields wanted
// come early in each.
type forgeEvent struct {
	forge string
	setting
	ref, refType, state string
	// name is the little that some events give outside any object.
	name, sha          string
	deleted, advisory  bool
	compare, updatedAt string

	organization, installation     gjson.Result
	repository                     gjson.Result
	pullRequest, issue, discussion gjson.Result
	comment, review, label         gjson.Result
	headCommit, forkee, suite      gjson.Result
	// person is whom the event was done to.
	person gjson.Result
	// own is the member named after the event, such as release in a release event.
	own gjson.Result
	// page is a thing with a page of its own that is no item, such as a release.
	page gjson.Result
}

// read walks over the payload once. It keeps the members that have credits in a
// list on the stack, since a map of them took a fifth of the time.
func (e *forgeEvent) read(payload string, authors *authorTable) Facts {
	f, credited := Facts{Kind: e.kind}, append(make([]string, 0, 64), make([]string, len(authors.names))...)
	eachMember(payload, func(key string, value gjson.Result) {
		e.note(key, value)
		if place := authors.inner[key]; place != nil {
			credited[place.index] = value.Raw
		}
	})
	for i, raw := range credited {
		if raw != "" {
			authors.inner[authors.names[i]].walk(e.setting, gjson.Parse(raw), f.addAuthor)
		}
	}
	if e.forge == "gitea" && e.forkee.IsObject() { // its forkee is the upstream, and GitHub's the new fork
		e.repository, e.forkee, e.repo = e.forkee, e.repository, firstOf(e.forkee, "full_name")
	}
	item := e.item()
	f.Action, f.Sender, f.Subject, f.Title = e.action, e.sender, e.subject(item), e.title(item)
	f.URL, f.At, f.Said = e.url(item), timeOf(e.happenedAt(item)), remarks[e.kind]
	return f
}

func (e *forgeEvent) note(key string, value gjson.Result) {
	if key == e.kind {
		e.own = value
	}
	switch key {
	case "action":
		e.action = value.Str
	case "sender":
		e.sender = loginOf(value)
	case "pusher": // GitHub's has no login, and Gitea's is the sender
		e.sender = cmp.Or(e.sender, loginOf(value))
	case "repository":
		e.repository, e.repo = value, firstOf(value, "full_name")
	case "ref":
		e.ref = value.Str
	case "ref_type":
		e.refType = value.Str
	case "state", "status":
		e.state = value.Str
	case "context":
		e.context = value.Str
	case "branches":
		e.onBranch = value.IsArray() && value.Get("0").Exists()
	case "environment", "page", "workflow":
		e.name = cmp.Or(value.Str, firstOf(value, "name"), e.name)
	case "sha":
		e.sha = value.Str
	case "compare", "compare_url":
		e.compare = value.Str
	case "updated_at":
		e.updatedAt = value.Str
	case "release", "workflow_job", "workflow_run", "milestone":
		e.page = value
	case "deleted":
		e.deleted = value.Type == gjson.True
	case "security_advisory":
		e.advisory = value.IsObject()
	case "organization":
		e.organization = value
	case "installation":
		e.installation = value
	case "pull_request":
		e.pullRequest = value
	case "issue", "parent_issue", "blocked_issue":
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
	case "check_suite":
		e.suite = value
	case "check_run":
		e.page, e.suite = value, value.Get("check_suite")
	case "member", "membership", "invitation", "blocked_user", "assignee", "requested_reviewer", "requested_team":
		e.person = value
	case "alert", "team", "rule", "key", "pages", "build", "repositories_added", "repositories_removed":
		if !e.own.Exists() || e.own.Raw == "[]" {
			e.own = value
		}
		if key == "alert" {
			e.page = value
		}
	}
}

// loginOf reads username too, which commits and older Gitea have.
func loginOf(user gjson.Result) string { return firstOf(user, "login", "username") }

// forgeItem is a pull request, an issue or a discussion. They share one series
// of numbers.
type forgeItem struct{ noun, number, title, url, updatedAt string }

// item returns the one that the event is about, if any.
func (e *forgeEvent) item() forgeItem {
	var noun string
	var object gjson.Result
	switch {
	case e.pullRequest.IsObject():
		noun, object = "PR", e.pullRequest
	case e.issue.IsObject():
		noun, object = "Issue", e.issue
		// A comment on a pull request is reported as one on an issue.
		if e.kind == "issue_comment" && e.issue.Get("pull_request").IsObject() {
			noun = "PR"
		}
	case e.discussion.IsObject():
		noun, object = "Discussion", e.discussion
	}
	// A walk over the members would unescape the body, which comes before updated_at.
	return forgeItem{noun, firstOf(object, "number"), firstOf(object, "title"), object.Get("html_url").Str, object.Get("updated_at").Str}
}

func (e *forgeEvent) subject(item forgeItem) string {
	if item.noun != "" {
		return subjectOf(e.forge, e.repo, "#", item.number)
	}
	switch e.kind {
	case "push", "workflow_dispatch":
		return subjectOf(e.forge, e.repo, "@", e.ref)
	case "create", "delete":
		return subjectOf(e.forge, e.repo, "@", fullRef(e.ref, e.refType == "tag"))
	case "status":
		return subjectOf(e.forge, e.repo, "@", e.sha)
	case "commit_comment":
		return subjectOf(e.forge, e.repo, "@", firstOf(e.comment, "commit_id"))
	case "merge_group":
		return subjectOf(e.forge, e.repo, "@", firstOf(e.own, "head_ref"))
	case "release":
		return subjectOf(e.forge, e.repo, "/release/", firstOf(e.own, "tag_name"))
	case "deployment_status":
		return subjectOf(e.forge, e.repo, "/deployment/", lastPart(firstOf(e.own, "deployment_url"), '/'))
	case "repository":
		return subjectOf(e.forge, e.repo)
	}
	return subjectOf(e.forge, e.where(), "/", e.kind, "/", firstOf(e.own, "number", "id"))
}

// where is the repository, or else the account that the event happened in.
func (e *forgeEvent) where() string {
	if e.repo != "" {
		return e.repo
	}
	return cmp.Or(firstOf(e.organization, "login", "username"), firstOf(e.installation, "account.login"))
}

func fullRef(ref string, isTag bool) string {
	switch {
	case strings.HasPrefix(ref, "refs/"):
		return ref
	case isTag:
		return text.Prefixed("refs/tags/", ref)
	}
	return text.Prefixed("refs/heads/", ref)
}

// shortRef names a branch or a tag as people do.
func shortRef(ref string) string {
	if tag, ok := strings.CutPrefix(ref, "refs/tags/"); ok {
		return "tag " + tag
	}
	return strings.TrimPrefix(ref, "refs/heads/")
}
