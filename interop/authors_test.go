package interop

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	giteastructs "code.gitea.io/gitea/modules/structs"
	"github.com/google/go-github/v93/github"
	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"
	"github.com/tidwall/gjson"
)

// vendors has each sender that names actors, with the place of its sender.
var vendors = []struct {
	source, sender string
	types          func(*testing.T) vendorTypes
}{
	{"github", "sender.login", githubTypes},
	{"gitea", "sender.login", giteaTypes},
	{"gitlab", "user.id", gitlabTypes},
	{"slack", "user.id", slackTypes},
	{"linear", "actor.id", linearTypes},
	{"sentry", "actor.id", func(t *testing.T) vendorTypes { return sampleTypes(t, "testdata/authors/sentry.json") }},
	{"cairn", "data.actor_id", func(t *testing.T) vendorTypes { return sampleTypes(t, "testdata/authors/cairn.json") }},
}

func githubTypes(*testing.T) vendorTypes {
	v := vendorTypes{}
	for _, kind := range github.MessageTypes() {
		v.addStruct(payloadType, reflect.TypeOf(github.EventForType(kind)))
	}
	return v
}

// giteaTypes are the server's own. Forgejo's descend from them.
func giteaTypes(*testing.T) vendorTypes {
	v := vendorTypes{}
	for _, payload := range []giteastructs.Payloader{
		&giteastructs.CreatePayload{}, &giteastructs.DeletePayload{}, &giteastructs.ForkPayload{}, &giteastructs.PushPayload{},
		&giteastructs.IssuePayload{}, &giteastructs.IssueCommentPayload{}, &giteastructs.PullRequestPayload{}, &giteastructs.ReleasePayload{},
		&giteastructs.WikiPayload{}, &giteastructs.RepositoryPayload{}, &giteastructs.PackagePayload{}, &giteastructs.CommitStatusPayload{},
		&giteastructs.WorkflowDispatchPayload{}, &giteastructs.WorkflowRunPayload{}, &giteastructs.WorkflowJobPayload{},
	} {
		v.addStruct(payloadType, reflect.TypeOf(payload))
	}
	return v
}

// gitlabTypes reads the samples in GitLab's client, which hold more than its
// structs do.
func gitlabTypes(t *testing.T) vendorTypes { return sampleTypes(t, gitlabSamples(t)...) }

func gitlabSamples(t *testing.T) []string {
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "gitlab.com/gitlab-org/api/client-go/v3").Output()
	if err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(dir)), "testdata/webhooks/*.json"))
	if len(files) < 30 {
		t.Fatalf("found %d examples", len(files))
	}
	return files
}

func slackTypes(*testing.T) vendorTypes {
	v := vendorTypes{payloadType: {{"event", "Event"}}}
	for _, event := range slackevents.EventsAPIInnerEventMapping {
		v.addStruct("Event", reflect.TypeOf(event))
	}
	// A new message has its members in the event itself.
	v.addStruct("Event", reflect.TypeFor[slack.Msg]())
	for _, payload := range []any{slackevents.EventsAPICallbackEvent{}, slack.InteractionCallback{}, slack.SlashCommand{}} {
		v.addStruct(payloadType, reflect.TypeOf(payload))
	}
	return v
}

// sampleTypes reads files that each hold a payload, or a list of them.
func sampleTypes(t *testing.T, files ...string) vendorTypes {
	v := vendorTypes{}
	for _, file := range files {
		samples, err := os.ReadFile(file)
		if err != nil || !json.Valid(samples) {
			t.Fatalf("%s is not JSON: %v", file, err)
		}
		for _, sample := range gjson.ParseBytes(samples).Array() {
			v.addSample(payloadType, "", sample)
		}
	}
	return v
}
