package source

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

const gitlabItems = "issue work_item note snippet project_snippet"

var gitlabAuthors = newAuthorTable([]credit{
	{at: gitlabItems, by: "author_id"},
	{at: gitlabItems + " object_attributes merge_request", by: "last_edited_by_id", ifNamed: true},
	{at: "object_attributes", by: "author_id", when: func(in setting, object gjson.Result) bool {
		switch in.kind {
		case "pipeline", "emoji", "wiki_page", "feature_flag": // these are the sender's
			return object.Get("author_id").Exists()
		}
		return true
	}},
	// A pipeline does not say whose merge request it builds. Opening one from the
	// project's own branch takes the right to push there, so whoever ran the
	// pipeline answers for it, as for its commits.
	{at: "merge_request", by: "author_id", when: func(in setting, request gjson.Result) bool {
		source := firstOf(request, "source_project_id")
		ownBranch := source != "" && source == firstOf(request, "target_project_id")
		return request.Get("author_id").Exists() || in.kind != "pipeline" || !ownBranch
	}},
	// A job or a deployment does not even say which project the branch is in.
	{at: "ref", when: startsWith("refs/merge-requests/")},
})

// addActors names the sender and the authors. GitLab gives an author only as a
// number, so a login is known only if that user appears elsewhere in the payload.
// Otherwise the number stands in, and a list can hold that.
func (e gitlabEvent) addActors(f *Facts) {
	logins := map[string]string{} // by number
	f.numbers = map[string]string{}
	meet := func(id, login string) string {
		number := userNumber(id)
		// A login of digits would be typed, and so stored, as somebody's number.
		if validLogin(login) == "" || isNumber(login) || strings.Contains(login, ":") {
			return number
		}
		if number != "" && len(logins) < maxAuthors && logins[number] == "" && f.numbers[login] == "" {
			logins[number], f.numbers[strings.Clone(login)] = login, number
		}
		return login
	}
	f.Sender = meet(e.first("user.id"), e.first("user.username"))
	// In other events these fields name whom it happened to, not who did it.
	if f.Sender == "" && (e.kind == "push" || e.kind == "tag_push") {
		f.Sender = meet(e.first("user_id"), e.first("user_username"))
	}
	for _, path := range []string{"assignees", "reviewers", "changes.assignees.previous", "changes.reviewers.previous"} {
		e.get(path).ForEach(func(_, user gjson.Result) bool {
			meet(firstOf(user, "id"), firstOf(user, "username"))
			return true
		})
	}

	gitlabAuthors.eachAuthor(e.members, setting{kind: e.first("object_kind")}, func(id string) { f.addAuthor(cmp.Or(logins[userNumber(id)], userNumber(id))) })
}

// userNumber returns a user's id as a list holds it, or "" if it is no number.
func userNumber(id string) string {
	if len(id) > 20 || !isNumber(id) {
		return unknownAuthor
	}
	return idPrefix + id
}
