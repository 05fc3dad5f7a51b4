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
		},
		&gitea:  {"pull_request.synchronize": "pull_request.synchronized", "pull_request.synchronized": ""},
		&gitlab: {"merge_request.opened": "merge_request.open", "merge_request.approval": ""},
		&linear: {"Issues.created": "issue.create", "project.update": ""},
	} {
		for name, meant := range names {
			_, err := s.CheckFilter(Filter{Events: []string{name}})
			if (err == nil) != (meant == "") || err != nil && !strings.HasSuffix(err.Error(), "write "+meant) {
				t.Errorf("%s %s: got %v, want %q", s.Name, name, err, meant)
			}
		}
	}
}
