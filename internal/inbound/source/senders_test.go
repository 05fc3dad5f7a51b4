package source

import (
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"strings"
	"testing"
)

// sample is a delivery, and what it should be read as.
type sample struct {
	source  *Source
	header  http.Header
	body    string
	id      string
	kind    string
	action  string
	sender  string
	subject string
	title   string
	link    string
}

const (
	giteaRepo     = `"repository":{"full_name":"acme/api"},"sender":{"login":"ann","username":"ann"}`
	giteaPull     = `"pull_request":{"number":5,"title":"Fix","user":{"login":"ann"},"html_url":"https://git.example/p"}`
	gitlabProject = `"project":{"path_with_namespace":"acme/api","web_url":"https://gitlab.example/acme/api"}`
	gitlabAnn     = `"user":{"id":1,"username":"ann"},` + gitlabProject
	groupOfAlerts = `"groupKey":"{}:{alertname=\"DiskFull\"}","externalURL":"http://alerts.example"`
	groupHash     = "17c4e445d234645c9e547ff6d32a864a"
)

func giteaHeaders(event string) http.Header {
	return headers("X-Gitea-Event", event, "X-Gitea-Delivery", "d1")
}

func gitlabHeaders(event string) http.Header {
	return headers("X-Gitlab-Event", event, "Idempotency-Key", "d1", "X-Gitlab-Event-UUID", "other", "X-Gitlab-Token", "hidden")
}

var samples = []sample{
	{&github, headers("X-GitHub-Event", "issue_comment", "X-GitHub-Delivery", "d1"),
		`{"action":"created","issue":{"number":482,"title":"Fix","pull_request":{}},"comment":{"html_url":"https://github.com/c"},` + giteaRepo + `}`,
		"d1", "issue_comment", "created", "ann", "github:acme/api#482", "Comment by ann on PR #482 in acme/api: Fix", "https://github.com/c"},
	{&github, headers("X-GitHub-Event", "push"), `{"ref":"refs/heads/main","pusher":{"name":"bob"},` + giteaRepo + `}`,
		"", "push", "", "ann", "github:acme/api@refs/heads/main", "Push to main in acme/api", ""},
	{&github, headers("X-GitHub-Event", "delete"), `{"ref":"v1","ref_type":"tag",` + giteaRepo + `}`,
		"", "delete", "", "ann", "github:acme/api@refs/tags/v1", "Tag v1 deleted in acme/api", ""},

	{&gitea, giteaHeaders("pull_request"), `{"action":"synchronized",` + giteaPull + `,"review":null,` + giteaRepo + `}`,
		"d1", "pull_request", "synchronized", "ann", "gitea:acme/api#5", "PR #5 updated in acme/api: Fix", "https://git.example/p"},
	{&gitea, giteaHeaders("pull_request_rejected"), `{"action":"reviewed",` + giteaPull + `,"review":{"content":"no"},` + giteaRepo + `}`,
		"d1", "pull_request_rejected", "reviewed", "ann", "gitea:acme/api#5", "Changes requested by ann on PR #5 in acme/api: Fix", "https://git.example/p"},
	{&gitea, giteaHeaders("issue_comment"), `{"action":"created","issue":{"number":6,"title":"Bug","pull_request":null},` + giteaRepo + `}`,
		"d1", "issue_comment", "created", "ann", "gitea:acme/api#6", "Comment by ann on Issue #6 in acme/api: Bug", ""},
	{&gitea, headers("X-Forgejo-Event", "push", "X-Forgejo-Delivery", "d1"),
		`{"ref":"refs/heads/main","compare_url":"https://git.example/c","head_commit":{"message":"Fix\n"},"repository":{"full_name":"acme/api"},"pusher":{"username":"ann"}}`,
		"d1", "push", "", "ann", "gitea:acme/api@refs/heads/main", "Push to main in acme/api: Fix", "https://git.example/c"},
	{&gitea, giteaHeaders("fork"), `{"forkee":{"full_name":"acme/api"},"repository":{"full_name":"ann/api"},"sender":{"login":"ann"}}`,
		"d1", "fork", "", "ann", "", "Fork created by ann in acme/api: ann/api", ""},

	{&gitlab, gitlabHeaders("Merge Request Hook"),
		`{"object_kind":"merge_request",` + gitlabAnn + `,"object_attributes":{"iid":7,"title":"Fix","action":"open","url":"https://gitlab.example/m"}}`,
		"d1", "Merge Request Hook", "open", "ann", "gitlab:acme/api!7", "MR !7 opened in acme/api: Fix", "https://gitlab.example/m"},
	{&gitlab, gitlabHeaders("Note Hook"),
		`{"object_kind":"note",` + gitlabAnn + `,"object_attributes":{"action":"create","note":"hi","url":"https://gitlab.example/n"},"issue":{"iid":7,"title":"Bug"}}`,
		"d1", "Note Hook", "create", "ann", "gitlab:acme/api#7", "Comment by ann on Issue #7 in acme/api: Bug", "https://gitlab.example/n"},
	{&gitlab, gitlabHeaders("Push Hook"),
		`{"object_kind":"push","ref":"refs/heads/main","after":"b","user_id":1,"user_username":"ann",` + gitlabProject +
			`,"commits":[{"id":"b","message":"New\n\nWhy"},{"id":"a","message":"Old"}]}`,
		"d1", "Push Hook", "", "ann", "gitlab:acme/api@refs/heads/main", "Push to main in acme/api: New", "https://gitlab.example/acme/api"},
	{&gitlab, gitlabHeaders("Pipeline Hook"),
		`{"object_kind":"pipeline",` + gitlabAnn + `,"object_attributes":{"id":31,"ref":"main","status":"failed"},"commit":{"message":"Fix"}}`,
		"d1", "Pipeline Hook", "failed", "ann", "gitlab:acme/api/pipeline/31", "Pipeline failed on main in acme/api: Fix", "https://gitlab.example/acme/api"},
	{&gitlab, gitlabHeaders("Member Hook"), `{"event_name":"user_add_to_group","group_path":"acme","user_id":1,"user_username":"ann"}`,
		"d1", "Member Hook", "", "", "", "User add to group in acme: ann", ""},

	{&stripe, nil, `{"id":"evt_1","type":"charge.failed","livemode":false,"data":{"object":{"id":"ch_1","failure_message":"Declined."}}}`,
		"evt_1", "charge.failed", "failed", "", "stripe:ch_1", "charge.failed for ch_1 in test mode: Declined.", "https://dashboard.stripe.com/test/events/evt_1"},

	{&slack, nil, `{"type":"event_callback","event_id":"Ev1","event":{"type":"app_mention","user":"U1","text":"help","channel":"C1","ts":"2.5","thread_ts":"1.5"}}`,
		"Ev1", "app_mention", "", "U1", "slack:C1/1.5", "App mention by U1 in C1: help", "https://slack.com/archives/C1/p25"},
	{&slack, nil, `{"type":"event_callback","event_id":"Ev2","event":{"type":"message","subtype":"message_changed","channel":"C1","ts":"9.5","message":{"user":"U1","text":"new","ts":"1.5"}}}`,
		"Ev2", "message", "message_changed", "U1", "slack:C1/1.5", "Message changed by U1 in C1: new", "https://slack.com/archives/C1/p15"},
	{&slack, nil, `{"event_id":"Ev3","event":{"type":"assistant_thread_started","assistant_thread":{"user_id":"U1","channel_id":"D1","thread_ts":"1.5"}}}`,
		"Ev3", "assistant_thread_started", "", "U1", "slack:D1/1.5", "Assistant thread started by U1 in D1", ""},
	{&slack, headers("Content-Type", formType), `command=%2Fdeploy&text=api+now&user_id=U1&user_name=ann&channel_name=ops&trigger_id=t1`,
		"t1", "slash_command", "deploy", "U1", "", "/deploy by ann in #ops: api now", ""},
	{&slack, headers("Content-Type", formType), `payload={"type":"block_actions","user":{"id":"U1"},"channel":{"id":"C1"},"message":{"ts":"1.5"},"actions":[{"action_id":"approve"}]}`,
		"", "block_actions", "approve", "U1", "slack:C1/1.5", "Block actions by U1 in C1: approve", "https://slack.com/archives/C1/p15"},

	{&linear, headers("Linear-Event", "Issue", "Linear-Delivery", "d1"),
		`{"action":"create","actor":{"id":"u-1","name":"Ann"},"data":{"id":"i-1","identifier":"ENG-7","title":"Bug"},"url":"https://linear.app/i"}`,
		"d1", "Issue", "create", "u-1", "linear:issue/i-1", "Issue ENG-7 created by Ann: Bug", "https://linear.app/i"},
	{&linear, headers("Linear-Event", "Comment"),
		`{"action":"create","actor":{"id":"u-1"},"data":{"id":"c-1","body":"hi","issueId":"i-1","issue":{"identifier":"ENG-7","title":"Bug"}}}`,
		"", "Comment", "create", "u-1", "linear:issue/i-1", "Comment created on ENG-7: Bug", ""},

	{&sentry, headers("Sentry-Hook-Resource", "issue", "Request-ID", "r1"),
		`{"action":"created","actor":{"id":"sentry"},"data":{"issue":{"id":"9","shortId":"API-1","title":"Boom","project":{"slug":"api"},"web_url":"https://sentry.io/i"}}}`,
		"the body's hash", "issue.created", "created", "sentry", "sentry:issue/9", "Issue API-1 created in api: Boom", "https://sentry.io/i"},
	{&sentry, headers("Sentry-Hook-Resource", "event_alert"),
		`{"action":"triggered","actor":{"id":1},"data":{"event":{"issue_id":9,"title":"Boom"},"triggered_rule":"Urgent"}}`,
		"the body's hash", "event_alert.triggered", "triggered", "1", "sentry:issue/9", "Alert Urgent triggered: Boom", ""},

	{&shopify, headers("X-Shopify-Topic", "orders/create", "X-Shopify-Shop-Domain", "acme.example", "X-Shopify-Webhook-Id", "d1"),
		`{"id":820982911946154508,"name":"#1001","total_price":"9.50","currency":"EUR"}`,
		"d1", "orders/create", "create", "", "shopify:acme.example/orders/820982911946154508", "orders/create in acme.example: #1001, 9.50 EUR", ""},
	{&shopify, headers("Shopify-Topic", "Order", "Shopify-Action", "update", "Shopify-Shop-Domain", "acme.example", "Shopify-Webhook-Id", "d1",
		"Shopify-Resource-Id", "gid://shopify/Order/7"), `{"data":{"order":{"name":"#1001"}}}`,
		"d1", "Order", "update", "", "shopify:acme.example/orders/7", "Order update in acme.example: #1001", ""},

	{&cairn, nil, `{"kind":"artifact.created","event_id":"e1","data":{"id":"a1","title":"Plan","url":"https://cairn.example/a1","actor_id":"Ann","on_behalf_of":"bob"}}`,
		"e1", "artifact.created", "created", "Ann", "cairn:a1", "Artifact created by Ann: Plan", "https://cairn.example/a1"},

	{&standard, headers("Svix-Id", "m1", "Svix-Signature", "v1,x"), `{"type":"user.created","data":{"id":"u1"}}`,
		"m1", "user.created", "created", "", "standard:user/u1", "user.created: u1", ""},

	{&generic, nil, `{"status":"firing",` + groupOfAlerts + `,"commonLabels":{"alertname":"DiskFull"},"alerts":[{"status":"resolved","annotations":{"summary":"old"}},` +
		`{"status":"firing","annotations":{"summary":"db1 is full"}},{"status":"firing"}]}`,
		"", "alert", "firing", "", "alertmanager:" + groupHash, "2 DiskFull alerts firing: db1 is full", "http://alerts.example"},
	{&generic, nil, `{"status":"resolved",` + groupOfAlerts + `,"orgId":1,"title":"[RESOLVED]","commonLabels":{"alertname":"DiskFull","instance":"db1"},` +
		`"alerts":[{"status":"resolved","generatorURL":"https://grafana.example/a"}]}`,
		"", "alert", "resolved", "", "grafana:" + groupHash, "Alert DiskFull resolved on db1", "https://grafana.example/a"},
	{&generic, nil, `{"ruleId":3,"orgId":2,"ruleName":"Load","state":"no_data","message":"Look","ruleUrl":"https://grafana.example/d"}`,
		"", "alert", "no_data", "", "grafana:2/rule/3", "Alert Load is no data: Look", "https://grafana.example/d"},
	{&generic, nil, `{"callback_url":"https://hub.example/secret","push_data":{"pusher":"ann","tag":"v2"},"repository":{"repo_name":"acme/api","repo_url":"https://hub.example/r"}}`,
		"", "push", "", "", "dockerhub:acme/api:v2", "Image acme/api:v2 pushed by ann", "https://hub.example/r"},
}

func TestSamples(t *testing.T) {
	for _, want := range samples {
		payload, _ := want.source.Payload(want.header, []byte(want.body))
		f := want.source.Describe(want.header, payload)
		if want.id == "the body's hash" {
			want.id = hexDigest(want.body)
		}
		got := sample{want.source, want.header, want.body, f.DeliveryID, f.Kind, f.Action, f.Sender, f.Subject, f.Title, f.URL}
		if !reflect.DeepEqual(got, want) || f.Handshake {
			got.body, want.body = "", ""
			t.Errorf("%s:\n got %+v\nwant %+v", want.source.Name, got, want)
		}
	}
}

// Release, replay and dry runs describe a delivery again from what was stored.
func TestKeptHeadersGiveTheSameFacts(t *testing.T) {
	for _, c := range samples {
		sent := headers()
		for i := range 20 { // too much to keep, and sorted first
			sent.Set("A"+strings.Repeat("a", i), strings.Repeat("x", 1<<(10-i/2)))
			sent.Set("B"+strings.Repeat("a", i), strings.Repeat("x", 1<<(10-i/2)))
			sent.Set("C"+strings.Repeat("a", i), strings.Repeat("x", 1<<(10-i/2)))
		}
		maps.Copy(sent, c.header)
		var stored map[string]string
		if err := json.Unmarshal(KeptHeaders(sent), &stored); err != nil || stored["x-gitlab-token"] != "" {
			t.Fatalf("kept %v, %v", stored, err)
		}
		kept := headers()
		for name, value := range stored {
			kept.Set(name, value)
		}
		payload, _ := c.source.Payload(sent, []byte(c.body))
		if got, want := c.source.Describe(kept, payload), c.source.Describe(sent, payload); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestReplies(t *testing.T) {
	for _, c := range []struct {
		source    *Source
		payload   string
		status    int
		own       bool
		body      string
		handshake bool
	}{
		{&github, `{}`, 202, false, "", false},
		{&linear, `{}`, 200, false, "", false},
		{&stripe, `{"type":"v2.core.event_destination.ping"}`, 202, false, "", true},
		{&slack, `{"type":"event_callback","event":{"type":"message"}}`, 200, false, "", false},
		{&slack, `{"type":"url_verification","challenge":"c1"}`, 200, true, "c1", true},
		{&slack, `{"ssl_check":"1"}`, 200, true, "", true},
		{&slack, `{"command":"/x"}`, 200, true, "", false},
		{&slack, `{"type":"view_submission","user":{"id":"U1"}}`, 200, true, "", false},
		{&generic, `{"type":"url_verification","challenge":"c1"}`, 202, false, "", false},
	} {
		f := c.source.Describe(nil, []byte(c.payload))
		if r := c.source.Reply(f); r.Status != c.status || r.Own != c.own || string(r.Body) != c.body || f.Handshake != c.handshake {
			t.Errorf("%s %s: got %+v for %+v", c.source.Name, c.payload, r, f)
		}
	}
}

func TestDistinctSubjectsStayDistinct(t *testing.T) {
	subject := func(id string) string {
		return stripe.Describe(nil, []byte(`{"data":{"object":{"id":"`+id+`"}}}`)).Subject
	}
	long := strings.Repeat("x", maxSubject)
	seen := map[string]bool{}
	for _, id := range []string{"a", `a\u0000`, long + "1", long + "2", strings.TrimPrefix(subject(long+"1"), "stripe:")} {
		got := subject(id)
		if seen[got] || len(got) > maxSubject || !strings.HasPrefix(got, "stripe:") {
			t.Errorf("%.20q became %q", id, got)
		}
		seen[got] = true
	}
}

func TestAliases(t *testing.T) {
	for alias, want := range map[string]*Source{"forgejo": &gitea, "svix": &standard, "": nil} {
		if got, _ := Lookup(alias); got != want {
			t.Errorf("%q gave %+v", alias, got)
		}
	}
}

func TestAListOfAlertsAloneIsNoAlertGroup(t *testing.T) {
	for _, status := range []string{"failed", "resolved"} {
		f := generic.Describe(nil, []byte(`{"title":"Backup failed","status":"`+status+`","alerts":[]}`))
		if f.Title != "Backup failed" || f.Kind != "" {
			t.Errorf("%s: got %+v", status, f)
		}
	}
}
