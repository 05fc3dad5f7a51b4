package source

import (
	"strings"
	"testing"
)

// wants lists the strangers, with "?" for text that nobody is named for.
func TestStrangers(t *testing.T) {
	const (
		forge  = `,` + giteaRepo + `}`
		byAnn  = `"user":{"login":"ann"}`
		gitLab = `,` + gitlabAnn + `}`
		run    = `{"workflow_run":{"actor":{"login":"ann"},`
	)
	for _, c := range []struct {
		source               *Source
		trusted, body, wants string
	}{
		{&github, "ann", `{"pull_request":{` + byAnn + `,"head":{"user":{"login":"ACME"}}}` + forge, ""},
		{&github, "ann", `{"pull_request":{` + byAnn + `,"body":"\"head\":{\"user\":{\"login\":\"acme\"}}","labels":[{"name":"head"}],"head" : {"user":{"login":"Eve"}}}` + forge, "eve"},
		{&github, "ann", run + `"event":"push","head_repository":{"owner":{"login":"acme"}}}` + forge, ""},
		{&github, "ann", run + `"head_repository":{"owner":{"login":"eve"}}}` + forge, "eve"},
		{&github, "ann", run + `"event":"issue_comment"}` + forge, "?"},
		{&github, "ann", run + `"event":"pull_request_review"}` + forge, "?"},
		{&github, "ann", run + `"event":"pull_request_target"}` + forge, "?"},
		{&github, "ann", run + `"event":"pull_request","head_repository":null}` + forge, "?"},
		{&github, "ann", run + `"event":"pull_request","head_repository":{"owner":{"login":"acme"}}}` + forge, ""},
		{&github, "ann", `{"pull_requests":[{` + byAnn + `,"head":{"user":{"login":"acme"}}}]` + forge, ""},
		{&github, "ann", `{"pull_requests":[{"user":{"login":"eve"}},{` + byAnn + `,"head":{"user":{"login":"fork"}}}]` + forge, "eve fork"},
		{&github, "ann", `{"package":{"package_version":{"author":{"login":"eve"}}}` + forge, "eve"},
		{&github, "ann", `{"registry_package":{"package_version":{"release":{"author":{"login":"eve"}}}}` + forge, "eve"},
		{&github, "ann", `{"workflow_job":{"run_attempt":1}` + forge, ""},
		{&github, "ann", `{"workflow_job":{"run_attempt":2}` + forge, "?"},
		{&github, "ann", `{"action":"completed","check_suite":{"head_branch":"main","pull_requests":[]}` + forge, ""},
		{&github, "ann", `{"action":"completed","check_suite":{"head_branch":null,"pull_requests":[]}` + forge, "?"},
		{&github, "ann", `{"action":"rerequested","check_run":{"check_suite":{"head_branch":"x","pull_requests":[]}}` + forge, "?"},
		{&github, "ann", `{"action":"rerequested","check_run":{"check_suite":{"head_branch":"x","pull_requests":[{}]}}` + forge, ""},
		{&github, "ann", `{"commit":{"author":{"login":"ann"}},"branches":[]` + forge, "?"},
		{&github, "ann", `{"merge_group":{"head_commit":{"message":"x"}}` + forge, "?"},
		{&github, "ann", `{"milestone":{"creator":{"login":"eve"}}` + forge, "eve"},
		{&github, "ann", `{"projects_v2_item":{"content_type":"DraftIssue","creator":{"login":"eve"}}` + forge, "eve"},
		{&github, "ann", `{"alert":{"dismissed_by":{"login":"eve"},"dismissed_comment":"x"}` + forge, "eve"},
		{&github, "ann", `{"alert":{"most_recent_instance":{"ref":"refs/pull/1/merge"}}` + forge, "?"},
		{&github, "ann", `{"action":"dismissed","review":{"user":{"login":"eve"}},"pull_request":{` + byAnn + `}` + forge, "eve"},

		{&gitea, "ann", `{` + giteaPull + `,"review":{"content":"fine"}` + forge, ""},
		{&gitea, "ann", `{"issue":{"user":{"username":"eve"}},"comment":{` + byAnn + `}` + forge, "eve"},
		{&gitea, "ann", `{"issue":{` + byAnn + `,"original_author":"ann"}` + forge, "?"},
		{&gitea, "ann", `{"pull_request":{` + byAnn + `,"head":{"repo":{"owner":{"login":"eve"}}}}` + forge, "eve"},
		{&gitea, "ann", run + `"event":"pull_request_sync"}` + forge, ""},
		{&gitea, "ann", `{"workflow_run":{"actor":{"login":"eve"},"event":"pull_request_sync"}` + forge, "eve"},
		{&gitea, "ann", run + `"event":"pull_request_label"}` + forge, "?"},
		{&gitea, "ann", `{"forkee":{"full_name":"acme/web","owner":{"login":"acme"}}` + forge, ""},
		{&gitea, "acme", `{"forkee":{"full_name":"acme/web","owner":{"login":"acme"}}` + forge, "ann"},

		{&github, "github", `{"alert":{"security_advisory":{"summary":"x"}},"sender":{"login":"github"}}`, ""},
		{&github, "dependabot[bot]", `{"alert":{"security_advisory":{"summary":"x"}},"sender":{"login":"github"}}`, "github"},
		{&github, "github", `{"security_advisory":{"summary":"x"}}`, ""},
		{&github, "ann", `{"security_advisory":{"summary":"x"}}`, "github"},
		{&github, "github", `{"repository_advisory":{"author":{"login":"eve"}},"sender":{"login":"github"}}`, "eve"},
		{&github, "github", `{"alert":{"security_advisory":{"summary":"x"}}}`, "?"},
		{&github, "helper", `{"sender":{"login":"helper[bot]"}}`, "helper[bot]"},

		{&gitlab, "ann", `{"object_kind":"issue","object_attributes":{"author_id":1,"last_edited_by_id":null}` + gitLab, ""},
		{&gitlab, "ann", `{"object_kind":"issue","object_attributes":{"author_id":1,"last_edited_by_id":2}` + gitLab, "id:2"},
		{&gitlab, "ann", `{"object_kind":"issue","object_attributes":{"title":"x"}` + gitLab, "?"},
		{&gitlab, "ann", `{"object_kind":"new_thing","object_attributes":{"title":"x"}` + gitLab, "?"},
		{&gitlab, "ann,bob", `{"object_kind":"note","object_attributes":{"author_id":1},"issue":{"author_id":2}` + gitLab, "id:2"},
		{&gitlab, "1,id:2", `{"object_kind":"note","object_attributes":{"author_id":1},"issue":{"author_id":2}` + gitLab, ""},
		{&gitlab, "ann,bob", `{"object_attributes":{"author_id":2},"assignees":[{"id":2,"username":"bob"}]` + gitLab, ""},
		{&gitlab, "ann,2", `{"object_attributes":{"author_id":2},"reviewers":[{"id":2,"username":"bob"}]` + gitLab, ""},
		{&gitlab, "ann,bob", `{"object_attributes":{"author_id":3},"assignees":[{"id":2,"username":"bob"}]` + gitLab, "id:3"},
		{&gitlab, "2", `{"user":{"id":9,"username":"2"}}`, "id:9"},
		{&gitlab, "2", `{"user":{"id":9,"username":"id:2"}}`, "id:9"},
		{&gitlab, "ann", `{"object_kind":"pipeline","object_attributes":{},"merge_request":{"source_project_id":4,"target_project_id":4}` + gitLab, ""},
		{&gitlab, "ann", `{"object_kind":"pipeline","object_attributes":{},"merge_request":{"source_project_id":5,"target_project_id":4}` + gitLab, "?"},
		{&gitlab, "ann", `{"object_kind":"build","ref":"refs/merge-requests/1/head"` + gitLab, "?"},
		{&gitlab, "ann", `{"event_name":"user_add_to_group","user_username":"ann"}`, "?"},

		{&slack, "U1", `{"event":{"user":"U1","root":{"user":"U2"},"attachments":[{"author_id":"U3"},{"text":"own"}]}}`, "u2 u3"},
		{&slack, "U1", `{"event":{"message":{"user":"U1","attachments":[{"from_url":"https://example.com"}]}}}`, "?"},
		{&slack, "U1", `{"user":{"id":"U1"},"message":{"user":"U2"}}`, "u2"},
		{&linear, "u-1", `{"actor":{"id":"u-1"},"data":{"title":"x","creatorId":"u-1"}}`, ""},
		{&linear, "u-1", `{"actor":{"id":"u-1"},"data":{"title":"x","creatorId":"u-1","externalUserCreatorId":"e-1"}}`, "e-1"},
		{&linear, "u-1", `{"actor":{"id":"u-1"},"data":{"body":"x","userId":"u-1","issue":{"title":"y"}}}`, "?"},
		{&linear, "u-1", `{"type":"IssueSLA","issueData":{"title":"x","creatorId":"u-1"}}`, ""},
		{&linear, "u-1", `{"type":"IssueSLA","issueData":{"title":"x","creatorId":"u-2"}}`, "u-2"},
		{&linear, "u-1", `{"type":"IssueSLA","issueData":{"title":"x"}}`, "?"},
		{&linear, "u-1", `{"type":"IssueSLA"}`, "?"},
		{&linear, "u-1", `{"type":"Issue","data":{"title":"x","creatorId":"u-1"}}`, "?"},
		{&slack, "U1", `{"event":{"assistant_thread":{"user_id":"U1"}}}`, ""},
		{&slack, "U1", `{"event":{"assistant_thread":{"user_id":"U2"}}}`, "u2"},
		{&slack, "B1", `{"event":{"type":"message","user":"U2","bot_id":"B1"}}`, "u2"},
		{&cairn, "Ann", `{"data":{"actor_id":"Ann"}}`, ""},
		{&cairn, "ann", `{"data":{"actor_id":"Ann","on_behalf_of":"ann"}}`, "Ann"},
		{&cairn, "ann", `{"data":{"on_behalf_of":"ann"}}`, "?"},
	} {
		trusted, err := c.source.WithTrusted(nil, strings.Split(c.trusted, ","))
		if err != nil {
			t.Fatal(err)
		}
		f := c.source.Describe(nil, []byte(c.body))
		names, unknown := trusted.Strangers(f)
		got := strings.Join(names, " ")
		if unknown {
			got += "?"
		}
		if got != c.wants || trusted.Allows(f) != (c.wants == "") {
			t.Errorf("%s %s: got %q, want %q", c.source.Name, c.body, got, c.wants)
		}
		// Trusting the strangers is enough, unless one has no name.
		wider, err := c.source.WithTrusted(trusted, names)
		if err != nil || wider.Allows(f) == unknown || trusted.Allows(f) != (c.wants == "") {
			t.Errorf("%s %s: adding %q gave %+v, %v", c.source.Name, c.body, names, wider, err)
		}
	}
}

func TestWithNoSenderTheAuthorsAreCheckedWhateverTheMatch(t *testing.T) {
	f := linear.Describe(nil, []byte(`{"type":"IssueSLA","issueData":{"title":"x","creatorId":"u-2"}}`))
	for listed, want := range map[string]bool{"u-1": false, "u-2": true} {
		if got := (&TrustedActors{Logins: []string{listed}, Match: matchSender}).Allows(f); got != want {
			t.Errorf("trusting %s: got %v", listed, got)
		}
	}
}
