package source

import (
	"cmp"
	"crypto/hmac"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/inbound/brief"
	"github.com/switchboard/switchboard/internal/platform/signature"
	"github.com/switchboard/switchboard/internal/platform/text"
)

const gitlabStatuses = "created pending running success failed canceled skipped manual"

// gitlab sends its secret as a header, and from 19.0 can sign with it instead.
// A minted secret has the form that both of its fields accept.
var gitlab = Source{
	Name:        "gitlab",
	Label:       "GitLab",
	Advice:      "In the project's Settings > Webhooks > Add new webhook, enter the URL, and the secret as Signing token or else as Secret token.",
	KindHeader:  "X-Gitlab-Event",
	NeedsActors: true,
	naming:      byLoginOrNumber,
	events: eventNames{example: "merge_request.open", suffix: " hook", actionAt: ".payload.object_attributes.action", known: map[string]string{
		"merge_request": "open close reopen update merge approved unapproved approval unapproval", "issue": "open close reopen update",
		"note": "create update", "push": "", "tag_push": "", "pipeline": gitlabStatuses, "job": gitlabStatuses,
		"work_item": "open close reopen update", "release": "create update delete", "wiki_page": "create update delete",
	}, meant: map[string]string{
		"issues": "issue", "merge_requests": "merge_request", "pull_request": "merge_request", "mr": "merge_request",
		"comment": "note", "comments": "note", "issue_comment": "note", "work_items": "work_item", "task": "work_item",
		"tag": "tag_push", "wiki": "wiki_page", "workflow_run": "pipeline", "workflow_job": "job", "confidential_issues": "confidential_issue",
		"releases": "release", "merge_request.synchronize": "merge_request.update",
	}, plain: func(kind string) string { return strings.TrimSuffix(kind, "_events") }}, // as its API names a hook's switches
	newSecret:   signature.NewSecret,
	checkSecret: checkLiteralSecret,
	verify:      verifyGitLab,
	hasToken: func(h http.Header, secret string) bool {
		// Comparing digests hides the secret's length too.
		return hmac.Equal(digest(secret, h.Get("X-Gitlab-Token"), nil), digest(secret, secret, nil))
	},
	describe: describeGitLab,
	excerpt:  excerptAt("object_attributes.note", "object_attributes.description", "description", "commit.message"),
	Brief:    gitlabBrief,
}

// gitlabBrief has no message of the commit that a pipeline, a job or a comment is for, since nobody is checked for it.
var gitlabBrief = brief.NewShape(
	"object_kind event_name action user.username user_username ref before after checkout_sha sha tag name description url status total_commits_count",
	"build_id build_name build_stage build_status build_failure_reason pipeline_id deployment_id environment short_sha commit.id repository.git_http_url",
	paths("project", "id path_with_namespace git_http_url default_branch"),
	paths("object_attributes merge_request", "iid title description state author_id source_branch target_branch last_commit.id source.git_http_url"),
	paths("object_attributes", `id action note discussion_id position.new_path position.new_line position.old_path position.old_line
		oldrev work_in_progress ref sha status name active content slug severity`),
	paths("issue", "iid title description state author_id"),
	paths("snippet", "id title"),
	paths("commits.#", "id message"),
	paths("builds.#", "id name status failure_reason"),
	paths("changes", "title.previous labels.current.#.title labels.previous.#.title"),
)

// verifyGitLab words its errors for a delivery whose token is no good either.
func verifyGitLab(h http.Header, secret string, now time.Time, body []byte) error {
	switch {
	case h.Get("Webhook-Signature") != "":
		return signature.Verify(h, secret, now, body)
	case h.Get("X-Gitlab-Token") == "":
		return missingHeader("X-Gitlab-Token")
	}
	return errors.New("the X-Gitlab-Token header is not this webhook's secret; enter the secret again in GitLab, which forgets it when the URL changes")
}

// gitlabEvent holds the members of a payload by name.
type gitlabEvent struct {
	members
	// kind is the payload's object_kind, and attributes that object.
	kind       string
	attributes gjson.Result
}

func describeGitLab(h http.Header, payload string) Facts {
	e := gitlabEvent{members: gitlabAuthors.read(payload,
		"object_kind", "event_name", "object_attributes", "project", "group", "user", "user_id", "user_username",
		"assignee", "assignees", "reviewers", "changes", "issue", "work_item", "merge_request", "note", "snippet", "project_snippet",
		"ref", "tag", "after", "checkout_sha", "commits", "commit", "action", "status", "name", "environment", "deployment_id",
		"build_id", "build_name", "build_status", "path_with_namespace", "group_path", "full_path", "repository",
		"url", "deployable_url", "status_changed_at", "build_started_at", "build_finished_at")}
	e.kind, e.attributes = e.first("object_kind", "event_name"), e.members["object_attributes"]
	f := Facts{
		// The two are equal, but only the first is ever signed.
		DeliveryID: firstHeader(h, "Webhook-Id", "Idempotency-Key"),
		Kind:       h.Get("X-Gitlab-Event"),
		Action:     e.first("object_attributes.action", "action", "object_attributes.status", "build_status", "status"),
	}
	f.otherKinds = []string{strings.ReplaceAll(strings.TrimSuffix(f.Kind, " Hook"), " ", "_")}
	// The payload's names for its type count too, since the header calls a work item an
	// issue. What is confidential comes only to those who ask for that.
	if strings.HasPrefix(f.Kind, "Confidential") {
		f.otherKinds = append(f.otherKinds, "confidential_"+e.kind)
	} else {
		f.otherKinds = append(f.otherKinds, e.kind, e.first("event_name"))
	}
	if e.kind == "note" {
		f.Action = cmp.Or(f.Action, "create") // before 16.11 it sent only new ones, with no action
	}
	e.addActors(&f)
	project := e.first("project.path_with_namespace", "path_with_namespace", "group.full_path", "group_path", "full_path")
	what, detail, mark, id := e.news(f.Action, text.Prefixed(" by ", f.Sender))
	f.Title = headline(cmp.Or(strings.TrimSpace(what), f.Kind, "GitLab event"), cmp.Or(project, e.first("repository.name")), detail)
	f.Subject = subjectOf("gitlab", project, mark, id)
	f.URL = e.first("object_attributes.url", "object_attributes.awarded_on_url", "deployable_url", "url", "project.web_url", "repository.homepage")
	// A push has no time but its commits', and an emoji keeps its own when it is taken back.
	if e.kind != "emoji" {
		f.At = timeOf(e.first("object_attributes.updated_at", "object_attributes.finished_at", "status_changed_at", "build_finished_at", "build_started_at"))
	}
	f.Said = e.kind == "note" || e.kind == "merge_request" && strings.Contains(f.Action, "approv")
	return f
}
