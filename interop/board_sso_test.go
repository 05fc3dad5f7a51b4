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

		anInvitationSurvivesACancel(b)
		b.signOut()
		twoTabsKeepTheirDestinations(b)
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

func anInvitationSurvivesACancel(b *tab) {
	noneMade, team := b.keepsAccounts(), b.Owner.NewTeam("Ops")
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

// The first tab uses single sign-on before Connect, and the second is at the provider all the while.
func twoTabsKeepTheirDestinations(b *tab) {
	team := b.Owner.NewTeam("Platform")
	ntfy, e := addSink(team), team.Vend(testbed.J{"max_attempts": 1})
	id := deadLetter(e, e.Push(), "The disk is full")
	defer b.keepsAccounts()()

	second := b.another()
	b.open(ntfy.Nth(1).Str("click"))
	second.open("settings/account")
	b.follow("button", signOn)
	second.follow("button", signOn)
	b.cancelAtProvider()
	b.follow("button", signOn)
	b.logInAtProvider("first@example.com")
	b.sees("Are you new here?", "first@example.com")
	b.follow("link", "I have an account")
	b.lacksButton(signOn)
	b.fill("Key", b.Owner.Key)
	b.follow("button", "Sign in")
	b.follow("button", "Connect")
	b.isAt(b.base + "t/" + team.Team + "/todos/" + id)
	b.Owner.Do("GET /identities", nil).Has(testbed.J{"identities.#.email": []string{"first@example.com"}})

	second.logInAtProvider("first@example.com")
	second.isAt(b.base + "settings/account")
	connectMovesAnIdentity(second)
}

func connectMovesAnIdentity(b *tab) {
	b.follow("button", "Disconnect")
	b.sees("Your only way in")
	b.follow("button", "Connect")
	b.logInAtProvider("contractor@example.net")
	b.sees("another account, contractor")
	b.Owner.Do("GET /identities", nil).Has(testbed.J{"identities.#": 0})
	b.follow("button", "Move it here")
	b.isAt(b.base + "settings/account")
	b.Owner.Do("GET /identities", nil).Has(testbed.J{"identities.#.email": []string{"contractor@example.net"}})
}
