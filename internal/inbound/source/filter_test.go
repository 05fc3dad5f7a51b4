package source

import (
	"reflect"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

func TestWants(t *testing.T) {
	for _, c := range []struct {
		source, kind, payload string
		takes, drops          []string
	}{
		{"github", "pull_request", `{"action":"opened"}`, []string{"pull_request", " Pull_Request.OPENED", "push, pull_request"},
			[]string{"pull", "pull_request.closed", "pull_request_review", "opened"}},
		{"github", "pull_request_review", `{}`, nil, []string{"pull_request"}},
		{"github", "", `{}`, nil, []string{"push"}},
		{"stripe", "", `{"type":"customer.subscription.created"}`, []string{"customer", "customer.subscription", "customer.subscription.created"},
			[]string{"customer.created", "customer.sub"}},
		{"shopify", "orders/create", `{}`, []string{"orders", "orders/create"}, []string{"orders/paid"}},
		{"gitlab", "Merge Request Hook", `{"object_attributes":{"action":"open"}}`,
			[]string{"Merge Request Hook", "merge_request", "merge_request.open", "merge request hook.open"}, []string{"merge", "merge_request.close"}},
		{"gitlab", "Confidential Issue Hook", `{"object_kind":"issue"}`, []string{"confidential_issue"}, []string{"issue"}},
		{"gitlab", "System Hook", `{"object_kind":"push"}`, []string{"push", "System Hook"}, []string{"issue"}},
		{"gitlab", "Issue Hook", `{"object_kind":"work_item","object_attributes":{"action":"open"}}`, []string{"work_item", "work_item.open", "issue"}, []string{"work_item.close"}},
		{"gitlab", "Confidential Issue Hook", `{"object_kind":"work_item"}`, []string{"confidential_work_item", "confidential_issue"}, []string{"work_item"}},
		{"gitlab", "Job Hook", `{"object_kind":"build","build_status":"failed"}`, []string{"job.failed", "build", "Build Hook"}, []string{"pipeline"}},
		{"gitlab", "Member Hook", `{"event_name":"user_add_to_group"}`, []string{"member", "user_add_to_group"}, []string{"user_remove_from_group"}},
		{"gitlab", "Note Hook", `{"object_kind":"note"}`, []string{"note.create"}, []string{"note.update"}},
		{"shopify", "products/update", `{}`, []string{"PRODUCTS_UPDATE", "products.update", "product"}, []string{"PRODUCTS_CREATE", "product.create"}},
		{"shopify", "Product", `{"action":"update"}`, []string{"Product", "product.update", "products/update", "products"}, []string{"products/create", "orders"}},
		{"sentry", "issue", `{"action":"ignored"}`, []string{"issue.ignored", "issue.archived"}, []string{"issue.unresolved"}},
		{"linear", "IssueSLA", `{"action":"highRisk"}`, []string{"IssueSLA", "IssueSLA.highRisk"}, []string{"issue"}},
		{"linear", "Issue", `{"action":"create"}`, []string{"issue.create"}, []string{"issue.update"}},
		{"sentry", "issue", `{"action":"created"}`, []string{"issue", "issue.created"}, []string{"issue.resolved"}},
		{"slack", "", `{"event":{"type":"message","channel_type":"im"}}`, []string{"message", "message.im"}, []string{"message.channels"}},
		{"generic", "", `{"status":"firing","groupKey":"{}","alerts":[]}`, []string{"alert.firing"}, []string{"alert.resolved"}},
	} {
		s, _ := Lookup(c.source)
		facts := s.Describe(headers(s.KindHeader, c.kind), []byte(c.payload))
		for i, name := range append(c.takes, c.drops...) {
			filter, err := s.CheckFilter(Filter{Events: []string{name}})
			if err != nil || filter.Wants(facts) != (i < len(c.takes)) {
				t.Errorf("%s %q, stored as %q, on %+v: %v", c.source, name, filter.Events, facts, err)
			}
		}
	}
}

func TestIgnores(t *testing.T) {
	for _, c := range []struct {
		source        *Source
		name, payload string
		want          bool
	}{
		{&github, "@Helper[bot]", `{"sender":{"login":"HELPER[bot]"}}`, true},
		{&github, "helper", `{"sender":{"login":"ann"},"issue":{"user":{"login":"helper"}}}`, false},
		{&github, "helper", `{}`, false},
		{&github, "Helper", `{"sender":{"login":"helper[bot]"}}`, true},
		{&github, "helper[bot]", `{"sender":{"login":"helper"}}`, false},
		{&slack, "B1", `{"event":{"type":"message","user":"U1","bot_id":"B1"}}`, true},
		{&slack, "U1", `{"event":{"type":"message","subtype":"message_deleted","previous_message":{"user":"U1"}}}`, true},
		{&cairn, "ann", `{"data":{"actor_id":"ann","actor_kind":"agent"}}`, true},
		{&cairn, "ann", `{"data":{"actor_id":"ann","actor_kind":"human"}}`, false},
		{&gitlab, "7", `{"user":{"id":7,"username":"helper"}}`, true},
		{&slack, "U1", `{"event":{"user":"U1"}}`, true},
		{&cairn, "Helper", `{"data":{"actor_id":"Helper"}}`, true},
		{&cairn, "helper", `{"data":{"actor_id":"Helper"}}`, false},
	} {
		filter, err := c.source.CheckFilter(Filter{IgnoreActors: []string{c.name}})
		if err != nil || filter.Ignores(c.source.Describe(nil, []byte(c.payload))) != c.want {
			t.Errorf("%s %q on %s: %v", c.source.Name, c.name, c.payload, err)
		}
	}
}

func TestEveryKnownEventNameIsAccepted(t *testing.T) {
	for _, s := range sources {
		var names []string
		for kind, actions := range s.events.known {
			names = append(names, kind)
			for action := range strings.FieldsSeq(strings.Trim(actions, anyAction)) {
				names = append(names, kind+"."+action)
			}
		}
		for slip := range s.events.meant {
			names = append(names, s.events.respell(slip))
		}
		for _, name := range names {
			if _, err := s.CheckFilter(Filter{Events: []string{name}}); err != nil {
				t.Errorf("%s: %v", s.Name, err)
			}
		}
	}
}

func TestAnAppKnowsItsOwnDoings(t *testing.T) {
	const app = `{"api_app_id":"A1","authorizations":[{"user_id":"U1","is_bot":false},{"user_id":"U9","is_bot":true}],"event":`
	for event, want := range map[string]bool{
		`{"type":"message","user":"U9"}`:                                                  true,
		`{"type":"reaction_added","user":"U9"}`:                                           true,
		`{"type":"message","subtype":"message_changed","message":{"user":"U9"}}`:          true,
		`{"type":"message","subtype":"message_deleted","previous_message":{"user":"U9"}}`: true,
		`{"type":"message","subtype":"bot_message","bot_id":"B9","app_id":"A1"}`:          true,
		`{"type":"message","user":"U1","bot_profile":{"app_id":"A1"}}`:                    true,
		`{"type":"message","user":"U1","root":{"user":"U9","app_id":"A1"}}`:               false,
		`{"type":"message","user":"U2","app_id":"A2"}`:                                    false,
		`{"type":"reaction_added","user":"U1","item_user":"U9"}`:                          false,
		`{"type":"member_joined_channel","user":"U9","inviter":"U1"}`:                     false,
		`{"type":"app_uninstalled"}`:                                                      false,
	} {
		if got := slack.Describe(nil, []byte(app+event+"}")).Own; got != want {
			t.Errorf("%s: got %v", event, got)
		}
	}
	for actor, want := range map[string]bool{"u-9": true, "u-1": false} {
		if got := linear.Describe(nil, []byte(`{"appUserId":"u-9","notification":{"actorId":"`+actor+`"}}`)).Own; got != want {
			t.Errorf("Linear's %s: got %v", actor, got)
		}
	}
}

func TestCheckFilter(t *testing.T) {
	got, err := github.CheckFilter(Filter{Events: []string{"Push, issues", "push"}, IgnoreActors: []string{" @Ann", "ann,bob"}})
	if want := (Filter{[]string{"push", "issues"}, []string{"ann", "bob"}}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	refused := func(s *Source, f Filter, want string) {
		t.Helper()
		if _, err := s.CheckFilter(f); !fault.Is(err, fault.InvalidArgument) || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", f, err, want)
		}
	}
	for _, name := range []string{"", "*", "issues.*", "issues.", "push issues", "issues:opened", "issues/opened", "push|issues", "push,"} {
		refused(&github, Filter{Events: []string{name}}, "events: entry 1")
	}
	refused(&github, Filter{Events: []string{"issue.opened"}}, "write issues")
	refused(&github, Filter{IgnoreActors: []string{"*[bot]"}}, "ignore_actors: entry 1")
	refused(&gitea, Filter{Events: []string{"pull_request.ready_for_review"}}, "the actions of pull_request are opened, edited")
	for s, handshake := range map[*Source]string{&github: "ping", &slack: "url_verification", &stripe: stripePing} {
		refused(s, Filter{Events: []string{handshake}}, "only tests the URL")
	}
	refused(&stripe, Filter{IgnoreActors: []string{"ann"}}, "names no actor")
}

func TestJudgingATrustedDeliveryAllocatesNothing(t *testing.T) {
	facts := Facts{Kind: "Issues", Action: "opened", Sender: "Ann", Authors: []string{"ANN"}}
	trusted := &TrustedActors{Logins: []string{"ann"}}
	for _, filter := range []Filter{{}, {[]string{"push", "issues.opened"}, []string{"bob"}}} {
		allocs := testing.AllocsPerRun(10, func() {
			if !filter.Wants(facts) || filter.Ignores(facts) || !trusted.Allows(facts) {
				t.Errorf("%+v refused it", filter)
			}
		})
		if allocs > 0 {
			t.Errorf("%+v: %v allocations", filter, allocs)
		}
	}
}

func TestANearMissIsRefusedWithItsSpelling(t *testing.T) {
	for s, names := range map[*Source]map[string]string{
		&github: {
			"pull_request.open": "pull_request.opened", "pull_request.synchronized": "pull_request.synchronize", "pul_request": "pull_request",
			"issues.comment": "issue_comment", "pull_request.review.submited": "pull_request_review.submitted", "isseus.labelled": "issues.labeled",
			"pull_request.merged": "pull_request.closed", "pull-request": "pull_request",
			"new_thing": "", "issues.retyped": "", "repository_dispatch.deploy": "", "pull_request.review_requested": "",
			"issues.created": "issues.opened", "push.created": "push", "pull_request.closed.merged": "pull_request.closed", "issue_label": "issues.labeled",
			"pull_request_review.approved": "pull_request_review.submitted", "repository_dispatch.deploy.prod": "",
		},
		&gitea: {"pull_request.synchronize": "pull_request.synchronized", "pull_request.synchronized": "",
			"pull_request_sync": "pull_request.synchronized", "issues.labeled": "issues.label_updated", "status.failure": "status", "action_run_failure": "",
			"pull_request_review.submitted": "pull_request_approved,pull_request_rejected,pull_request_comment",
		},
		&gitlab: {"merge_request.opened": "merge_request.open", "merge_request.approval": "", "merge_requests_events": "merge_request", "pipeline.failure": "pipeline.failed"},
		&slack:  {"message_changed": "message.message_changed", "message.channel": "message.channels", "app_mentions": "app_mention", "slash_command.im": "", "message.file_share": ""},
		&sentry: {"issue.create": "issue.created", "issue_alert": "event_alert", "seer.pr_created": ""},
		&cairn:  {"reaction.add": "reaction.added", "artifact.created": ""},
		&linear: {"Issues.created": "issue.create", "project.update": "", "issue_sla": "issuesla", "AgentSession.created": "agentsessionevent.created"},
	} {
		for name, meant := range names {
			_, err := s.CheckFilter(Filter{Events: []string{name}})
			if (err == nil) != (meant == "") || err != nil && !strings.HasSuffix(err.Error(), "write "+meant) {
				t.Errorf("%s %s: got %v, want %q", s.Name, name, err, meant)
			}
		}
	}
}
