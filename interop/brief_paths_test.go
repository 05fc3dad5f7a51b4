package interop

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-github/v93/github"
	"github.com/slack-go/slack"
	"github.com/stripe/stripe-go/v85"
	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/switchboard/switchboard/internal/inbound/source"
)

// A mistyped path would keep nothing, and say nothing of it. generic and standard have no vendor.
func TestEveryPathOfABriefIsTheVendors(t *testing.T) {
	types := map[string]func(*testing.T) vendorTypes{"stripe": stripeTypes, "shopify": shopifyTypes}
	for _, vendor := range vendors {
		types[vendor.source] = vendor.types
	}
	for _, name := range source.Names() {
		t.Run(name, func(t *testing.T) {
			sender, _ := source.Lookup(name)
			if sender.Brief == nil {
				t.Fatal("it has no brief")
			}
			if slices.Contains(sender.Brief.Paths, "*") {
				return
			}
			v := types[name](t)
			addUndeclared(t, name, v)
			for _, path := range sender.Brief.Paths {
				if !v.has(payloadType, path) {
					t.Errorf("the vendor has no %s", path)
				}
			}
		})
	}
}

// addUndeclared adds what the vendor publishes apart from the types that authors are decided on.
func addUndeclared(t *testing.T, name string, v vendorTypes) {
	switch name {
	case "github":
		v.addField(payloadType, "repository_advisory", reflect.TypeFor[github.SecurityAdvisory]())
		for _, event := range githubExamples(t) {
			for _, example := range event.Get("examples").Array() {
				v.addSample(payloadType, "", example)
			}
		}
	case "gitlab": // no sample is a comment on a line
		v.addStruct(payloadType, reflect.TypeFor[gitlab.MergeCommentEvent]())
	case "shopify": // its library does not declare the body of Events
		for name := range strings.FieldsSeq("topic action fields_changed query_variables data") {
			v.add(payloadType, member{name, untyped})
		}
	case "slack": // the client decodes these by hand
		v.addField(payloadType, "actions", reflect.TypeFor[[]slack.BlockAction]())
	}
}

// has reports whether a path leads through the members of a type. Open JSON may hold anything.
func (v vendorTypes) has(holder, path string) bool {
	return slices.ContainsFunc(v[holder], func(m member) bool {
		rest, inside := strings.CutPrefix(path, m.name+".")
		return m.name == path || m.name == path+".#" || inside && (m.of == untyped || v.has(m.of, rest))
	})
}

// untyped is the type of a member whose contents the vendor does not declare.
const untyped = "untyped"

func stripeTypes(*testing.T) vendorTypes {
	v := vendorTypes{payloadType: {{"related_object", "Related"}}, "EventData": {{"object", "Object"}}}
	v.addStruct(payloadType, reflect.TypeFor[stripe.Event]())
	v.addStruct("Related", reflect.TypeFor[stripe.V2CoreEventRelatedObject]())
	for _, object := range []any{stripe.Charge{}, stripe.Invoice{}, stripe.PaymentIntent{}, stripe.Subscription{}, stripe.Dispute{}, stripe.CheckoutSession{}} {
		v.addStruct("Object", reflect.TypeOf(object))
	}
	return v
}

// shopifyTypes reads the REST resources, which declare only their top level.
func shopifyTypes(t *testing.T) vendorTypes {
	v := vendorTypes{}
	for resource := range strings.FieldsSeq("order product refund fulfillment inventory_level") {
		code, err := os.ReadFile(filepath.Join(npmDir(t), "node_modules/@shopify/shopify-api/rest/admin/2026-04", resource+".ts"))
		if err != nil {
			t.Fatal(err)
		}
		for _, found := range regexp.MustCompile(`(?m)^  public (\w+): `).FindAllSubmatch(code, -1) {
			v.add(payloadType, member{string(found[1]), untyped})
		}
	}
	return v
}
