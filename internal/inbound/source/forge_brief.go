package source

import (
	"strings"

	"github.com/switchboard/switchboard/internal/inbound/brief"
)

// A forge's brief has none of the text that docs/senders/github.md lists as not
// checked. So it lacks commits' messages, an issue's labels and milestone, and the
// names of jobs, checks and runs.
var forgePaths = strings.Join([]string{
	"action sender.login organization.login ref ref_type before after sha state context target_url inputs requested_reviewer.login",
	paths("repository", "full_name clone_url default_branch"),
	paths("issue", "number title body state user.login pull_request.html_url"),
	paths("pull_request", "number title body state draft merged user.login head.ref head.sha head.repo.full_name head.repo.clone_url base.ref base.sha"),
	paths("comment", "id body user.login"),
	paths("commits.#", "id author.username"),
	paths("release", "tag_name target_commitish name body draft prerelease author.login"),
	paths("forkee", "full_name clone_url"),
	paths("workflow", "name path"),
	paths("workflow_run", "id event status conclusion run_attempt head_branch head_sha head_repository.full_name actor.login"),
	paths("workflow_job", "id run_id status conclusion head_sha steps.#.number steps.#.conclusion"),
}, " ")

var githubBrief = brief.NewShape(forgePaths,
	"compare created deleted forced branch client_payload workflow label.name assignee.login requested_team.slug member.login team.slug",
	"changes.title.from issue.state_reason workflow_run.pull_requests.#.number",
	paths("comment thread.comments.#", "in_reply_to_id path line start_line side commit_id diff_hunk"),
	paths("thread.comments.#", "id body user.login"),
	paths("review", "id state body commit_id user.login"),
	paths("discussion", "number title body state user.login"),
	paths("answer", "id body user.login"),
	paths("milestone", "number title description state due_on"),
	paths("check_run check_suite", "id status conclusion head_sha app.slug pull_requests.#.number"),
	paths("deployment", "id sha task environment description creator.login"),
	paths("deployment_status", "state environment description log_url environment_url"),
	paths("merge_group", "head_ref head_sha base_ref base_sha"),
	paths("alert", `number state secret_type dismissed_reason dismissed_comment resolution resolution_comment rule.id rule.severity
		most_recent_instance.commit_sha most_recent_instance.location dependency.package.name dependency.package.ecosystem dependency.manifest_path
		security_advisory.ghsa_id security_advisory.severity security_vulnerability.first_patched_version.identifier`),
	paths("security_advisory repository_advisory", "ghsa_id severity summary description"),
	paths("package registry_package", "name package_type package_version.version"),
	paths("pages.#", "page_name action sha"),
	paths("projects_v2_item", "node_id content_type content_node_id"),
)

var giteaBrief = brief.NewShape(forgePaths,
	"compare_url total_commits is_pull commit_id page comment changes.title.from review.type review.content",
	paths("package", "type name version"),
)
