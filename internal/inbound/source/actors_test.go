package source

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

func TestCheckActorsNormalises(t *testing.T) {
	for _, c := range []struct {
		source   *Source
		in, want *TrustedActors
	}{
		{&github, &TrustedActors{Logins: []string{" @Ann\n", "ann", "Renovate[bot]"}}, &TrustedActors{Logins: []string{"ann", "renovate[bot]"}, Match: "both"}},
		{&github, &TrustedActors{Logins: []string{"a"}, Match: "sender"}, &TrustedActors{Logins: []string{"a"}, Match: "sender"}},
		{&github, &TrustedActors{AllowAll: true, Match: "both"}, &TrustedActors{AllowAll: true}},
		{&generic, &TrustedActors{AllowAll: true}, nil},
		{&standard, nil, nil},
		{&slack, &TrustedActors{}, nil},
		{&gitlab, &TrustedActors{Logins: []string{"42", "ID:42"}}, &TrustedActors{Logins: []string{"id:42"}, Match: "both"}},
		{&cairn, &TrustedActors{ActorIDs: []string{" Ann@example.com"}}, &TrustedActors{ActorIDs: []string{"Ann@example.com"}, Match: "both"}},
	} {
		if got, err := c.source.CheckActors(c.in); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s %+v: got %+v, %v", c.source.Name, c.in, got, err)
		}
	}
}

func TestCheckActorsSaysWhatToDo(t *testing.T) {
	for _, c := range []struct {
		source *Source
		in     *TrustedActors
		want   string
	}{
		{&github, nil, `"logins"`},
		{&github, &TrustedActors{}, `"allow_all"`},
		{&github, &TrustedActors{Logins: []string{"a"}, AllowAll: true}, "exclude"},
		{&github, &TrustedActors{Logins: []string{"a"}, Match: "any"}, "both or sender"},
		{&github, &TrustedActors{Logins: []string{"a", "@"}}, "logins[1]"},
		{&github, &TrustedActors{Logins: []string{"a,b"}}, "one login"},
		{&github, &TrustedActors{Logins: []string{"*"}}, "allow_all"},
		{&github, &TrustedActors{Logins: []string{strings.Repeat("a", 101)}}, "100 bytes"},
		{&github, &TrustedActors{Logins: slices.Repeat([]string{"a"}, 501)}, "at most 500"},
		{&cairn, nil, `"actor_ids"`},
		{&cairn, &TrustedActors{Logins: []string{"a"}}, "takes actor_ids"},
		{&gitea, &TrustedActors{ActorIDs: []string{"a"}}, "takes logins"},
		{&slack, &TrustedActors{Logins: []string{}}, "is empty"},
		{&generic, &TrustedActors{Logins: []string{"a"}}, "leave trusted_actors out"},
	} {
		_, err := c.source.CheckActors(c.in)
		if !fault.Is(err, fault.InvalidArgument) || !strings.Contains(err.Error(), "trusted_actors: ") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestAllows(t *testing.T) {
	list := &TrustedActors{Logins: []string{"kim", "ann", ""}}
	for i, c := range []struct {
		actors *TrustedActors
		facts  Facts
		want   bool
	}{
		{nil, Facts{}, true},
		{&TrustedActors{AllowAll: true}, Facts{}, true},
		{&TrustedActors{}, Facts{Sender: "kim"}, false},
		{list, Facts{Sender: "KIM", Authors: []string{"Ann"}}, true},
		{list, Facts{Sender: "\u212Aim"}, false},
		{list, Facts{Sender: "eve", Authors: []string{"ann"}}, false},
		{list, Facts{Sender: "kim", Authors: []string{"ann", ""}}, false},
		{list, Facts{}, false},
	} {
		if got := c.actors.Allows(c.facts); got != c.want {
			t.Errorf("case %d: got %v", i, got)
		}
	}
}
