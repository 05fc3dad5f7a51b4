package architecture

import (
	"go/ast"
	"testing"
)

// Any other code that made a Caller could give itself someone's rights.
func TestOnlyCodeThatChecksACredentialMakesACaller(t *testing.T) {
	found := 0
	for _, f := range files(t) {
		for n := range ast.Preorder(f.File) {
			if !f.uses(n, "account/access", "AsPerson", "AsTeam", "AsAgent") {
				continue
			}
			found++
			if !within(f.name, "transport/api/api.go", "transport/web/visit.go", "op/team.go", "account/endpoint/authenticate.go") {
				t.Errorf("internal/%s makes an access.Caller; it should be given the one that a transport has authenticated", f.name)
			}
		}
	}
	if found == 0 {
		t.Error("nothing makes a Caller, so this test looks for the wrong names")
	}
}
