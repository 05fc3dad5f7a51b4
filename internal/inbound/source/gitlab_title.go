package source

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// news returns the two ends of a title, and the mark and id that follow the
// project in a subject.
func (e gitlabEvent) news(action, by string) (what, detail, mark, id string) {
	ref := e.first("object_attributes.ref", "ref")
	switch e.kind {
	case "merge_request", "issue", "work_item":
		name, title, mark, id := gitlabItem(e.kind, e.attributes)
		return name + " " + past(action), title, mark, id
	case "note", "emoji":
		what = "Comment"
		if e.kind == "emoji" {
			what = "Emoji " + e.first("object_attributes.name")
		}
		if action != "create" {
			what += " " + past(action)
		}
		for _, key := range []string{"merge_request", "issue", "work_item", "snippet", "project_snippet", "commit"} {
			if object := e.members[key]; object.IsObject() {
				name, title, mark, id := gitlabItem(key, object)
				return what + by + " on " + name, title, mark, id
			}
		}
		return what + by, firstLine(e.first("object_attributes.note")), "", ""
	case "push", "tag_push":
		if after := e.first("after"); after != "" && strings.Trim(after, "0") == "" {
			return "Push deleted " + shortRef(ref), "", "@", ref
		}
		return "Push" + text.Prefixed(" to ", shortRef(ref)), firstLine(e.headMessage()), "@", ref
	case "pipeline":
		return "Pipeline " + past(action) + text.Prefixed(" on ", ref), firstLine(e.first("commit.message")), "/pipeline/", e.first("object_attributes.id")
	case "build":
		return "Job " + past(action) + text.Prefixed(" on ", ref), e.first("build_name"), "/job/", e.first("build_id")
	case "deployment":
		return "Deployment " + past(action), e.first("environment"), "/deployment/", e.first("deployment_id")
	case "release":
		return "Release " + e.first("tag") + " " + past(action), e.first("name"), "/release/", e.first("tag")
	case "feature_flag":
		action = "turned off"
		if e.get("object_attributes.active").Bool() {
			action = "turned on"
		}
	}
	return sentence(cmp.Or(e.first("event_name"), e.kind)) + " " + past(action), e.first("object_attributes.title", "object_attributes.name", "user_username", "name"),
		"/" + e.kind + "/", e.first("object_attributes.slug", "object_attributes.iid", "object_attributes.id")
}

// gitlabItem uses GitLab's own marks: merge requests and issues are numbered
// apart.
func gitlabItem(key string, object gjson.Result) (name, title, mark, id string) {
	title = firstLine(firstOf(object, "title", "message"))
	switch key {
	case "merge_request":
		name, mark, id = "MR", "!", firstOf(object, "iid")
	case "issue", "work_item":
		name, mark, id = "Issue", "#", firstOf(object, "iid")
	case "commit":
		id = firstOf(object, "id")
		return "commit " + id[:min(len(id), 8)], title, "@", id
	default:
		name, mark, id = "Snippet", "$", firstOf(object, "id")
	}
	return name + text.Prefixed(" "+mark, id), title, mark, id
}

// headMessage finds the commit that a push ends in, since the order of the list
// has changed between versions.
func (e gitlabEvent) headMessage() (message string) {
	head := e.first("checkout_sha", "after")
	e.members["commits"].ForEach(func(_, commit gjson.Result) bool {
		message = firstOf(commit, "message")
		return firstOf(commit, "id") != head
	})
	return message
}
