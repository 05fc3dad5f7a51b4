package access_test

import (
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/test/testbed"
)

// nobodys is ids of the right form that were never given out.
func nobodys() things {
	mint := func(prefix string) string { return id.New(prefix, testbed.Monday) }
	x := things{
		ref: id.Slug("agent", ""), key: mint("ak"), pending: mint("td"), done: mint("td"), claimed: map[string]J{},
		webhook: mint("wh"), event: mint("ev"), held: [3]string{mint("ev"), mint("ev"), mint("ev")}, hook: mint("nh"),
		connection: mint("cn"), spare: mint("cn"), sink: mint("sk"), notification: mint("nt"), subscriptions: [2]string{mint("su"), mint("su")},
		ring: mint("rg"), schedule: "unknown", digest: mint("dg"), cairn: mint("cn"),
		session: mint("ss"), identity: mint("id"), team: id.Slug("team", ""),
		members: [2]string{mint("ow"), mint("ow")}, invitations: [2]string{mint("iv"), mint("iv")},
	}
	for _, verb := range leaseVerbs {
		x.claimed[verb] = J{"id": mint("td"), "lease_token": "sbl_0"}
	}
	x.grants = [2]string{mint("gr"), mint("gr")}
	return x
}

func TestNobodyReachesWhatIsNotTheirs(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		s := bed.Start()
		owner := s.Owner()
		own, sibling, strangers := furnish(owner, "own"), furnish(owner, "sibling"), furnish(s.Owner(), "strangers")
		agent := own.Connect()
		tools, unknown := append(listed(t, agent), "write_log"), operations(nobodys(), own)
		checkComplete(t, owner, tools, unknown)

		sameAsUnknown := func(o operation, got, forUnknown testbed.Answer) {
			t.Helper()
			if got.Code != "not_found" || got.Status != forUnknown.Status || got.Message != forUnknown.Message || got.Raw != forUnknown.Raw {
				t.Errorf("%s %v: got %d %s: %s %s; an unknown id gets %d %s: %s",
					o.name, o.args, got.Status, got.Code, got.Message, got.Raw, forUnknown.Status, forUnknown.Code, forUnknown.Message)
			}
		}
		showsNothing := func(o operation, answer testbed.Answer, others ...things) {
			t.Helper()
			for _, x := range others {
				if i := slices.IndexFunc(x.ids(), func(id string) bool { return strings.Contains(answer.OK().Raw, id) }); i >= 0 {
					t.Errorf("%s shows %s", o.name, x.ids()[i])
				}
			}
		}
		// An agent's call names nothing if the endpoint was all that it named.
		namesNothing := func(i int, o operation) bool { return reflect.DeepEqual(o.asTool(), unknown[i].asTool()) }

		unchanged := frozen(bed)
		for _, ref := range []string{strangers.Slug, strangers.ID, "strangers"} {
			strangers.ref = ref
			for i, o := range operations(strangers, own) {
				if !o.open {
					sameAsUnknown(o, do(owner, o.route, o.args), do(owner, o.route, unknown[i].args))
				}
			}
		}
		for _, x := range []things{sibling, strangers} {
			for i, o := range operations(x, own) {
				if !slices.Contains(tools, o.name) || o.isOwnerWide() && x.ID == sibling.ID {
					continue
				}
				if o.args["endpoint"] != nil {
					agent.Call(o.name, o.args).Refused("invalid_argument", "endpoint", "unknown field")
				}
				if !namesNothing(i, o) {
					sameAsUnknown(o, agent.Call(o.name, o.asTool()), agent.Call(o.name, unknown[i].asTool()))
				}
			}
		}
		// A message comes from one endpoint, so even its owner cannot attach another's todo.
		owner.Do("POST /endpoints/"+own.Slug+"/notify", J{"title": "look", "todo_id": sibling.pending}).Refused("not_found")
		owner.Do("POST /endpoints/"+own.Slug+"/rings/"+sibling.ring+"/ack", nil).Refused("not_found")
		owner.Do("POST /digests", J{"name": "b", "schedule": "09:00", "sinks": []string{"strangers"}}).Refused("not_found", "sinks")
		unchanged()

		// Both owners have a queue called inbox, with work in it.
		showsNothing(operation{name: "preview_digest"}, owner.Do("POST /digests/own/preview", nil), strangers)
		for i, o := range operations(strangers, own) {
			if o.open {
				if !reflect.DeepEqual(o.args, unknown[i].args) {
					t.Errorf("%s is marked as open, and names something", o.name)
				}
				showsNothing(o, do(owner, o.route, o.args), strangers)
			}
		}
		for i, o := range operations(strangers, own) {
			if slices.Contains(tools, o.name) && namesNothing(i, o) {
				answer := agent.Call(o.name, o.asTool())
				if showsNothing(o, answer, strangers); !o.isOwnerWide() {
					showsNothing(o, answer, sibling)
				}
			}
		}
		for _, o := range operations(sibling, own) {
			if slices.Contains(tools, o.name) && o.isOwnerWide() {
				agent.Call(o.name, o.asTool()).OK()
			}
		}
		agent.Call("claim_next", nil).Has(J{"todo.endpoint": own.Slug})
		agent.Call("claim_next", nil).Has(J{"empty": true})

		// The refusals above say something only if the same calls work for their owner.
		for _, o := range operations(strangers, strangers) {
			do(strangers.Owner, o.route, o.args).OK()
		}
	})
}

// A rule's names are fields of the rule, so a wrong one is invalid and not missing.
func TestARuleCannotNameWhatIsNotItsWebhooks(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		s := bed.Start()
		own, strangers := furnish(s.Owner(), "own"), furnish(s.Owner(), "strangers")
		sibling, agent := own.Owner.Vend(), own.Connect()
		unchanged := frozen(bed)
		for field, names := range map[string][]string{
			"notify":    {"strangers", strangers.sink},
			"endpoints": {"strangers", strangers.Slug, strangers.ID, sibling.Slug},
		} {
			for _, verb := range []string{"set_webhook_rules", "test_webhook_rules"} {
				refusal := func(name string) string {
					answer := agent.Call(verb, J{"webhook_id": own.webhook, "default_action": J{"queue": "inbox", field: name}})
					return strings.ToLower(answer.Refused("invalid_argument", "default_action."+field).Message)
				}
				for _, name := range names {
					if got, want := refusal(name), strings.Replace(refusal("nobodys"), "nobodys", strings.ToLower(name), 1); got != want {
						t.Errorf("%s: got %q, and for an unknown name %q", verb, got, want)
					}
				}
			}
		}
		unchanged()
	})
}

// checkComplete holds the table against all that the server offers.
func checkComplete(t *testing.T, owner testbed.Owner, tools []string, table []operation) {
	t.Helper()
	need := func(from, name, route string) {
		t.Helper()
		if !slices.ContainsFunc(table, func(o operation) bool { return o.name == name && (route == "" || o.route == route) }) {
			t.Errorf("%s has %s %s: add it to operations", from, name, route)
		}
	}
	for _, o := range op.Catalog(op.Parts{}) {
		need("the catalog", o.Name, o.Method+" "+o.Path)
		if o.IsTool() && !slices.Contains(tools, o.Name) {
			t.Errorf("the test's endpoint is not granted %s", o.Name)
		}
	}
	for _, name := range tools {
		need("the list of tools", name, "")
	}
	routes := describedRoutes(owner)
	for route, described := range routes {
		need("the OpenAPI document", described.Get("operationId").Str, route)
	}
	for _, o := range table {
		if !routes[o.route].Exists() {
			t.Errorf("the OpenAPI document lacks %s", o.route)
		}
	}
}

func TestEveryRouteNeedsAnAPIKey(t *testing.T) {
	bed := testbed.OnSQLite(t)
	x := furnish(bed.Start().Owner(), "own")
	unchanged := frozen(bed)
	for _, key := range []string{"", "sbk_0", x.Token, testbed.MetricsToken} {
		caller := x.Owner
		caller.Key = key
		for _, o := range operations(x, x) {
			do(caller, o.route, o.args).Refused("unauthorized", "API key")
		}
	}
	unchanged()
}

func TestAnMCPURLNeedsItsOwnToken(t *testing.T) {
	owner := testbed.OnSQLite(t).Start().Owner()
	e, sibling := owner.Vend(), owner.Vend()
	unknown := e
	unknown.Slug = "agent-00000000"
	want := post(unknown, ping).Refused("unauthorized", "token").Raw
	for _, token := range []string{"", "sbe_0", sibling.Token, owner.Key, strings.ToUpper(e.Token)} {
		caller := e
		caller.Token = token
		if got := post(caller, ping); got.Raw != want || got.Header.Get("WWW-Authenticate") == "" {
			t.Errorf("%q gets %s %v, and an unknown slug %s", token, got.Raw, got.Header, want)
		}
		stream, hangUp := openStream(caller)
		if hangUp(); stream.Status != http.StatusUnauthorized {
			t.Errorf("%q gets %d for the event stream", token, stream.Status)
		}
	}
}

func TestAToolThatIsNotGrantedIsHiddenAndForbidden(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		x := furnish(bed.Start().Owner(), "own")
		agent := x.Connect()
		tools := listed(t, agent)
		for _, verbs := range [][]string{{}, {"list_todos", "list_webhooks"}} {
			x.Owner.Do("PATCH /endpoints/"+x.Slug, J{"verbs": verbs}).Has(J{"verbs": verbs})
			if got := listed(t, agent); !slices.Equal(got, toolsFor(verbs...)) {
				t.Errorf("granted %v, listed %v", verbs, got)
			}
			unchanged := frozen(bed)
			for _, o := range operations(x, x) {
				switch {
				case slices.Contains(presenceVerbs, o.name): // below, since they change things
				case slices.Contains(verbs, o.name):
					agent.Call(o.name, o.asTool()).OK()
				case o.name == "write_log":
					agent.Call(o.name, o.asTool()).Refused("forbidden", "heartbeat")
				case slices.Contains(tools, o.name):
					agent.Call(o.name, o.asTool()).Refused("forbidden", o.name)
				default: // for owners alone
					rawCall(x.Endpoint, o.name, string(testbed.Bytes(o.asTool(), true))).Refused("JSON-RPC -32602", o.name)
				}
			}
			unchanged()
		}
		for _, o := range operations(x, x) {
			if slices.Contains(presenceVerbs, o.name) {
				agent.Call(o.name, o.asTool()).OK()
			}
		}
	})
}

func TestAnAgentClocksOnlyItsOwnEndpointAndCannotLiftItsOwnersHolds(t *testing.T) {
	owner := testbed.OnSQLite(t).Start().Owner()
	e, sibling := owner.Vend(), owner.Vend()
	agent := e.Connect()
	agent.Call("clock_out", nil).Has(J{"state": "out", "by": "agent"})
	owner.Do("GET /endpoints/"+sibling.Slug+"/presence", nil).Has(J{"state": "in"})

	owner.Do("POST /endpoints/"+e.Slug+"/clock_out", nil).OK()
	owner.Do("PATCH /endpoints/"+e.Slug, J{"paused": true}).OK()
	agent.Call("clock_out", J{"for": "1s"}).Has(J{"by": "owner", "until": nil})
	agent.Call("clock_in", nil).Refused("forbidden", "owner")
	owner.Do("POST /endpoints/"+e.Slug+"/clock_in", nil).OK()
	agent.Call("clock_in", nil).Has(J{"state": "in", "paused": true})
}
