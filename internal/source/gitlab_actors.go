package source

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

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

	addNumber := func(id string) { f.addAuthor(cmp.Or(logins[userNumber(id)], userNumber(id))) }
	for _, key := range []string{"object_attributes", "issue", "work_item", "merge_request", "note", "snippet", "project_snippet"} {
		object := e.members[key]
		if !object.IsObject() {
			continue
		}
		if author := object.Get("author_id"); author.Exists() || e.needsAuthor(key, object) {
			addNumber(scalar(author))
		}
		if editor := firstOf(object, "last_edited_by_id"); editor != "" {
			addNumber(editor)
		}
	}
	// A job does not say whose merge request it builds.
	if e.kind == "build" && strings.HasPrefix(e.first("ref"), "refs/merge-requests/") {
		f.addAuthor(unknownAuthor)
	}
}

// needsAuthor reports whether a member with no author_id may hold a stranger's
// text.
func (e gitlabEvent) needsAuthor(key string, object gjson.Result) bool {
	switch {
	case key == "object_attributes":
		switch e.kind {
		case "pipeline", "emoji", "wiki_page", "feature_flag":
			return false
		}
	case key == "merge_request" && e.kind == "pipeline":
		// Opening one from the project's own branch takes the right to push there.
		// As with its commits, whoever ran the pipeline answers for it.
		source := firstOf(object, "source_project_id")
		return source == "" || source != firstOf(object, "target_project_id")
	}
	return true
}

// userNumber returns a user's id as a list holds it, or "" if it is no number.
func userNumber(id string) string {
	if len(id) > 20 || !isNumber(id) {
		return unknownAuthor
	}
	return idPrefix + id
}
