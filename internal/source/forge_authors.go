package source

import (
	"strings"

	"github.com/tidwall/gjson"
)

// addAuthors records who wrote the text in one member of a payload. It goes by
// the member's name alone, because the event header is not signed.
//
// The labels and the milestone on an issue are left out: like the repository's
// description, they can be written only by those whom its owner let in.
func (e *forgeEvent) addAuthors(f *Facts, key string, value gjson.Result) {
	if value.Type != gjson.JSON {
		return
	}
	switch key {
	case "review":
		if e.forge != "gitea" { // Gitea's names nobody, and is always the sender's
			e.addWriter(f, value)
		}
	case "comment", "pull_request", "discussion", "answer", "old_answer":
		e.addWriter(f, value)
	case "issue", "sub_issue", "parent_issue", "blocked_issue", "blocking_issue":
		e.addWriter(f, value)
		e.addAuthors(f, "comment", value.Get("pinned_comment"))
	case "pull_requests": // whole ones, unlike those that a run or a check lists
		value.ForEach(func(_, pull gjson.Result) bool {
			e.addWriter(f, pull)
			return true
		})
	case "package", "registry_package":
		for _, path := range [...]string{"package_version.author", "package_version.release.author"} {
			if author := value.Get(path); author.IsObject() { // a container has none
				f.addAuthor(loginOf(author))
			}
		}
	case "thread":
		value.Get("comments").ForEach(func(_, comment gjson.Result) bool {
			e.addAuthors(f, "comment", comment)
			return true
		})
	case "changes": // a transfer carries the copy in the other repository
		e.addAuthors(f, "issue", value.Get("old_issue"))
		e.addAuthors(f, "issue", value.Get("new_issue"))
		e.addAuthors(f, "discussion", value.Get("old_discussion"))
		e.addAuthors(f, "discussion", value.Get("new_discussion"))
	case "release", "repository_advisory":
		f.addAuthor(loginOf(value.Get("author")))
	case "milestone", "project", "project_card", "projects_v2", "projects_v2_status_update", "deployment", "deployment_status":
		f.addAuthor(loginOf(value.Get("creator")))
	case "projects_v2_item": // any other item is only a pointer
		if value.Get("content_type").Str == "DraftIssue" {
			f.addAuthor(loginOf(value.Get("creator")))
		}
	case "forkee":
		f.addAuthor(loginOf(value.Get("owner")))
	case "alert":
		addAlertAuthors(f, value)
	case "commits":
		value.ForEach(func(_, commit gjson.Result) bool {
			e.addAuthors(f, "commit", commit)
			return true
		})
	case "commit", "head_commit":
		// An address that is linked to no account has no login, and so could never
		// be listed. Whoever pushed such a commit answers for it.
		if login := firstOf(value.Get("author"), "username", "login"); login != "" {
			f.addAuthor(login)
		}
	case "branches": // a status on a commit that no branch holds, as a fork's is
		if !value.Get("0").Exists() {
			f.addAuthor(unknownAuthor)
		}
	case "merge_group": // its commit quotes a pull request, and names no login
		f.addAuthor(unknownAuthor)
	case "workflow_run":
		f.addAuthor(loginOf(value.Get("actor")))
		_, ordinary := ordinaryTriggers[value.Get("event").Str]
		if deletedFork := value.Get("head_repository").Raw == "null"; !ordinary || deletedFork {
			f.addAuthor(unknownAuthor)
		}
	case "workflow_job": // the sender of a later attempt is whoever asked for it
		if value.Get("run_attempt").Num > 1 {
			f.addAuthor(unknownAuthor)
		}
	}
}

// ordinaryTriggers set off a team's own CI. A run for anything else, such as a
// review or a comment, is named after something that its actor need not have
// written. The value is false where that can be so for an ordinary run too, and
// its name must stay out of the title.
var ordinaryTriggers = map[string]bool{
	"": true, "push": true, "create": true, "delete": true, "release": true, "registry_package": true, "page_build": true, "dynamic": true,
	"schedule": true, "workflow_dispatch": true, "repository_dispatch": true, "workflow_call": true, "deployment": true, "deployment_status": true,
	"pull_request": false, "workflow_run": false,
}

func headOwner(pull gjson.Result) string {
	return firstOf(findObject(pull.Raw, "head"), "user.login", "repo.owner.login", "repo.owner.username")
}

func (e *forgeEvent) addWriter(f *Facts, object gjson.Result) {
	f.addAuthor(firstOf(object, "user.login", "user.username"))
	// Gitea credits imported text to a local user, and notes its writer's name on
	// the other site, which proves nothing here.
	if e.forge == "gitea" && object.Get("original_author").Str != "" {
		f.addAuthor(unknownAuthor)
	}
}

func addAlertAuthors(f *Facts, alert gjson.Result) {
	if alert.Get("dismissed_comment").Str != "" {
		f.addAuthor(loginOf(alert.Get("dismissed_by")))
	}
	if alert.Get("resolution_comment").Str != "" {
		f.addAuthor(loginOf(alert.Get("resolved_by")))
	}
	if strings.HasPrefix(alert.Get("most_recent_instance.ref").Str, "refs/pull/") {
		f.addAuthor(unknownAuthor)
	}
}

// addForkAuthors covers what comes from a fork: its branch name, description
// and commits are its owner's text, whoever set the event off. It runs last,
// when the repository and the action are known.
func (e *forgeEvent) addForkAuthors(f *Facts) {
	owner, _, _ := strings.Cut(e.repo, "/")
	addOwner := func(login string) {
		if login != "" && !equalFold(login, owner) {
			f.addAuthor(login)
		}
	}
	addOwner(headOwner(e.pullRequest))
	addOwner(firstOf(e.run, "head_repository.owner.login"))
	e.pullRequests.ForEach(func(_, pull gjson.Result) bool {
		addOwner(headOwner(pull))
		return true
	})
	// A check names no owner. A fork's lists no pull request, and may have no
	// branch. The sender is taken for the pusher, except of a request to run again.
	if e.suite.IsObject() && !e.suite.Get("pull_requests.0").Exists() &&
		(e.suite.Get("head_branch").Str == "" || e.action == "rerequested" || e.action == "requested_action") {
		f.addAuthor(unknownAuthor)
	}
}
