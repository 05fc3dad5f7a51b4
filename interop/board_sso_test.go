package interop

import (
	_ "embed"
	"os/exec"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

//go:embed oidc.mjs
var providerScript string

func TestSingleSignOnWithARealProvider(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, data dbtest.Location) {
		const secret = "a secret: with + and %" // which Basic authentication must encode
		s, node := newSite(t, data), exec.Command(need(t, "node"), "--input-type=module", "--eval", providerScript)
		node.Dir = npmDir(t)
		issuer := start(t, node, "CLIENT_SECRET="+secret, "REDIRECT_URI="+s.base+"oidc/callback").await(`^issuer (.*)`)
		b := s.start(testbed.Settings{"OIDC_ISSUER": issuer, "OIDC_CLIENT_ID": "switchboard", "OIDC_CLIENT_SECRET": secret, "OIDC_ALLOW": "example.com"})

		signOnBeforeConnect(b)
		twoTabsKeepTheirDestinations(b)
		anInvitationSurvivesACancel(b)
		connectMovesAnIdentity(b)
	})
}

const signOn = "Continue with single sign-on"

func (b *tab) logInAtProvider(address string) {
	b.T.Helper()
	b.fill("Address", address)
	b.follow("button", "Log in")
}

func (b *tab) cancelAtProvider() {
	b.T.Helper()
	b.follow("button", "Cancel")
	b.sees("did not sign you in")
	b.logs("403")
}

// keepsAccounts returns a check that none has been made meanwhile.
func (b *tab) keepsAccounts() (check func()) {
	const accounts = `SELECT COUNT(*) FROM owners WHERE team_name = ''`
	before := b.Count(accounts)
	return func() {
		b.T.Helper()
		if made := b.Count(accounts) - before; made != 0 {
			b.T.Errorf("%d accounts were made", made)
		}
	}
}

func signOnBeforeConnect(b *tab) {
	defer b.keepsAccounts()()
	b.open("events")
	b.follow("button", signOn)
	b.logInAtProvider("first@example.com")
	b.sees("Are you new here?", "first@example.com")
	b.follow("link", "I have an account")
	b.lacksButton(signOn)
	b.fill("Key", b.Owner.Key)
	b.follow("button", "Sign in")
	b.follow("button", "Connect")
	b.isAt(b.base + "events")
	b.Owner.Do("GET /identities", nil).Has(testbed.J{"identities.#.email": []string{"first@example.com"}})
	b.signOut()
}

func twoTabsKeepTheirDestinations(b *tab) {
	team := b.Owner.NewTeam("Platform")
	ntfy, e := addSink(team), team.Vend(testbed.J{"max_attempts": 1})
	id := deadLetter(e, e.Push(), "The disk is full")

	second := b.another()
	b.open(ntfy.Nth(1).Str("click"))
	second.open("todos?state=done")
	b.follow("button", signOn)
	second.follow("button", signOn)
	b.cancelAtProvider()
	b.follow("button", signOn)
	b.logInAtProvider("first@example.com")
	b.isAt(b.base + "t/" + team.Team + "/todos/" + id)
	second.logInAtProvider("first@example.com")
	second.isAt(b.base + "todos?state=done")
	b.signOut()
}

func anInvitationSurvivesACancel(b *tab) {
	noneMade := b.keepsAccounts()
	// An address on the list does not count unless the provider vouches for it.
	b.follow("button", signOn)
	b.logInAtProvider("unverified@example.com")
	b.sees("has not been verified")
	b.logs("403")

	team := b.Owner.NewTeam("Ops")
	b.open(team.Invite("member").Str("url"))
	b.follow("button", signOn)
	b.cancelAtProvider()
	b.sees("Back to the invitation")
	b.follow("button", signOn)
	b.logInAtProvider("contractor@example.net")
	noneMade()
	b.follow("button", "Create a new account")
	b.isAt(b.base + "t/" + team.Team + "/")

	b.open("settings/account")
	b.sees("contractor@example.net", "Your only way in")
	b.lacksButton("Disconnect")
}

func connectMovesAnIdentity(b *tab) {
	person := b.Owner.Stranger()
	b.signInAs(person)
	b.open("settings/account")
	b.follow("button", "Connect")
	b.cancelAtProvider()
	b.follow("link", "Continue")
	b.follow("button", "Connect")
	b.logInAtProvider("contractor@example.net")
	b.sees("another account, contractor")
	person.Do("GET /identities", nil).Has(testbed.J{"identities.#": 0})
	b.follow("button", "Move it here")
	b.isAt(b.base + "settings/account")
	b.sees("contractor@example.net")

	b.follow("button", "Disconnect")
	b.sees("Your only way in")
	person.Do("GET /identities", nil).Has(testbed.J{"identities.#": 0})
}
