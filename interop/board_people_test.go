package interop

import (
	"slices"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestPeopleInATeam(t *testing.T) {
	browse(t, func(_ *testing.T, b *tab) {
		team := b.Owner.NewTeam("Ops")
		joinAndComeBack(b, team)
		b.signIn()
		aSoleOwnerIsOfferedNoRefusal(b, team)
		aDemotedPersonsClientIsSuspended(b, team)
	})
}

func (b *tab) signOut() {
	b.T.Helper()
	b.click("button", eval[string](b, `board.name(document.querySelector(".scope > summary"))`))
	b.follow("button", "Sign out")
}

// lacksButton checks that the page has no such button, in a closed menu either.
func (b *tab) lacksButton(name string) {
	b.T.Helper()
	if eval[bool](b, `[...document.querySelectorAll(board.roles.button)].some((e) => (e.ariaLabel ?? e.textContent).trim().startsWith(%s))`, name) {
		b.T.Errorf("%s has the button %q", eval[string](b, `location.href`), name)
	}
}

// credentials reads a form as a password manager does, by its fields' attributes.
func (b *tab) credentials(passwordKind string) []string {
	b.T.Helper()
	return eval[[]string](b, `((password) => [password.form.querySelector("[autocomplete=username]").value, password.value])(
		document.querySelector("form[method=post] input[type=password][autocomplete=" + %s + "]"))`, passwordKind)
}

func joinAndComeBack(b *tab, team testbed.Owner) {
	home := b.base + "t/" + team.Team + "/"
	invitation := team.Invite("member").Str("url")
	b.open(invitation)
	key := b.credentials("new-password")[1]
	b.open(invitation) // as a phone does, after a visit to another app
	b.fill("Pick a name", b.Owner.Do("GET /me", nil).Str("name"))
	b.follow("button", "Create an account and join")
	b.sees("is taken", key)
	b.logs("409")
	b.fill("Pick a name", "Newcomer")
	saved := b.credentials("new-password")
	b.follow("button", "Create an account and join")
	b.isAt(home)
	b.signOut()

	signIn := func(name, key string) {
		b.T.Helper()
		b.fill("Name", name)
		b.fill("Key", key)
		if typed := b.credentials("current-password"); !slices.Equal(typed, []string{name, key}) {
			b.T.Errorf("a password manager would read %q", typed)
		}
		b.follow("button", "Sign in")
	}
	signIn(saved[0]+" ", " "+saved[1]+" ")
	b.isAt(home)
	b.open("") // as by a bookmark
	b.isAt(home)
	b.click("button", "Ops")
	b.follow("link", "newcomer")
	b.isAt(b.base)
	b.signOut()

	b.open(home + "events")
	signIn(saved[0], saved[1][:20])
	b.sees("do not sign anybody in")
	b.logs("401")
	signIn(saved[0], saved[1])
	b.isAt(home + "events")
}

func aSoleOwnerIsOfferedNoRefusal(b *tab, team testbed.Owner) {
	own := "owner: change " + b.Owner.Do("GET /me", nil).Str("name")
	team.Vend()
	b.open("t/" + team.Team + "/settings/team")
	b.sees("You are the only owner")
	for _, name := range []string{"Leave the team", "Delete the team", "More", own} {
		b.lacksButton(name)
	}

	b.click("button", "member: change newcomer")
	b.follow("button", "Make owner")
	b.click("button", own)
	b.sees("Make member")
	b.click("button", "More")
	b.sees("Leave the team")
	b.click("button", "More")

	team.Do("DELETE /teams/"+team.Team+"/members/newcomer", nil).OK()
	b.seesLive("You are the only owner")
	b.lacksButton("Leave the team")
}

func aDemotedPersonsClientIsSuspended(b *tab, team testbed.Owner) {
	admin := team.Recruit("admin")
	e := admin.Vend(testbed.J{"name": "shared"})
	guest := admin.AsGuest()
	guest.Flow("/mcp/" + e.Slug).Finish(e.ID)
	b.open("t/" + team.Team + "/endpoints/" + e.Slug)
	b.sees("Test client")
	clients, member := "GET /endpoints/"+e.Slug+"/clients", "/teams/"+team.Team+"/members/"+admin.ID()
	team.Do(clients, nil).Has(testbed.J{"clients.#": 1, "clients.0.suspended": nil})

	team.Do("PATCH "+member, testbed.J{"role": "member"}).OK()
	b.seesLive("is no longer an admin")
	b.sees("Suspended")
	team.Do("PATCH "+member, testbed.J{"role": "admin"}).OK()
	team.Do(clients, nil).Has(testbed.J{"clients.#": 1, "clients.0.suspended": nil})
}
