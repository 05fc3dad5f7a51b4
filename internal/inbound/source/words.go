package source

import (
	"cmp"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// headline is the form of most titles. where and detail may be empty.
func headline(what, where, detail string) string {
	return strings.TrimSpace(what) + text.Prefixed(" in ", where) + text.Prefixed(": ", detail)
}

// sentence is an identifier as words, with a capital letter.
func sentence(identifier string) string { return text.Capital(text.Words(identifier)) }

var pastTenses = map[string]string{
	"open": "opened", "close": "closed", "reopen": "reopened", "merge": "merged", "create": "created", "update": "updated",
	"delete": "deleted", "remove": "removed", "restore": "restored", "award": "awarded", "revoke": "revoked",
	"approval": "approved", "unapproval": "unapproved", "dismiss": "dismissed", "resolve": "resolved",
	"suspend": "suspended", "unsuspend": "unsuspended", "success": "succeeded", "failure": "failed", "error": "failed",
	"publicized": "made public", "privatized": "made private",
}

// past words an action or an outcome as something that happened.
func past(action string) string { return cmp.Or(pastTenses[action], text.Words(action)) }

func firstLine(s string) string {
	s = strings.TrimSpace(s)
	if end := strings.IndexAny(s, "\r\n"); end >= 0 {
		return s[:end]
	}
	return s
}

// lastPart returns what follows the last sep, and "" if there is none.
func lastPart(s string, sep byte) string {
	if i := strings.LastIndexByte(s, sep); i >= 0 {
		return s[i+1:]
	}
	return ""
}
