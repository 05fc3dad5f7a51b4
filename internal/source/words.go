package source

import (
	"cmp"
	"strings"
)

// headline is the form of most titles. where and detail may be empty.
func headline(what, where, detail string) string {
	return strings.TrimSpace(what) + prefixed(" in ", where) + prefixed(": ", detail)
}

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

var pastTenses = map[string]string{
	"open": "opened", "close": "closed", "reopen": "reopened", "merge": "merged", "create": "created", "update": "updated",
	"delete": "deleted", "remove": "removed", "restore": "restored", "award": "awarded", "revoke": "revoked",
	"approval": "approved", "unapproval": "unapproved", "dismiss": "dismissed", "resolve": "resolved",
	"suspend": "suspended", "unsuspend": "unsuspended", "success": "succeeded", "failure": "failed", "error": "failed",
	"publicized": "made public", "privatized": "made private",
}

// past words an action or an outcome as something that happened.
func past(action string) string { return cmp.Or(pastTenses[action], words(action)) }

func firstLine(s string) string {
	s = strings.TrimSpace(s)
	if end := strings.IndexAny(s, "\r\n"); end >= 0 {
		return s[:end]
	}
	return s
}

// prefixed returns prefix and s, or nothing if s is empty.
func prefixed(prefix, s string) string {
	if s == "" {
		return ""
	}
	return prefix + s
}

// lastPart returns what follows the last sep, and "" if there is none.
func lastPart(s string, sep byte) string {
	if i := strings.LastIndexByte(s, sep); i >= 0 {
		return s[i+1:]
	}
	return ""
}
