package forge

import (
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// A webhook that lists no events is sent what people do on issues and pull
// requests. All that a forge can send would start a run for every star and check.
var (
	githubDefault = []string{"issues", "issue_comment", "pull_request", "pull_request_review", "pull_request_review_comment"}
	giteaDefault  = []string{"issues", "issue_comment", "pull_request", "pull_request_approved"}
)

// giteaSwitches gives, for an event as Gitea names it in a delivery, what a hook
// must ask for. Gitea ignores a name that it does not know.
var giteaSwitches = map[string]string{
	"issues":        "issues_only issue_assign issue_label issue_milestone",
	"issue_comment": "issue_comment pull_request_comment",
	"pull_request":  "pull_request_only pull_request_assign pull_request_label pull_request_milestone pull_request_review_request pull_request_sync",

	"pull_request_approved": "pull_request_review", "pull_request_rejected": "pull_request_review", "pull_request_comment": "pull_request_review",

	"create": "create", "delete": "delete", "fork": "fork", "push": "push", "release": "release", "repository": "repository", "wiki": "wiki",
	"package": "package", "status": "status", "workflow_run": "workflow_run", "workflow_job": "workflow_job",
}

// hookEvents returns what the webhook's hook must ask for. A type comes with all
// its actions, so a pull request's closing always comes with its pushes.
func hookEvents(w *webhook.Stored) (names []string, err error) {
	gitea, listed := w.Source.Name == "gitea", w.Filter.Events
	switch {
	case len(listed) > 0:
	case gitea:
		listed = giteaDefault
	default:
		listed = githubDefault
	}
	for _, name := range listed {
		kind, _, _ := strings.Cut(strings.ToLower(name), ".")
		switch {
		case !gitea:
			names = append(names, kind)
		case giteaSwitches[kind] == "":
			return nil, fault.Invalid("events", "Gitea cannot be asked for %.64q; its types include issues, issue_comment, pull_request and push", kind)
		default:
			names = append(names, strings.Fields(giteaSwitches[kind])...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// sends reports whether the hook has one of hookEvents. Gitea shows some under other names.
func (h remoteHook) sends(name string) bool {
	return slices.ContainsFunc(h.Events, func(shown string) bool {
		return shown == "*" || shown == strings.TrimSuffix(name, "_only") || name == "pull_request_review" && shown == "pull_request_review_approved"
	})
}
