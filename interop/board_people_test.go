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
	b.open(team.Invite("owner").Str("url"))
	b.fill("Pick a name", "Newcomer")
	saved := b.credentials("new-password")
	b.follow("button", "Create an account and join")
	b.isAt(home)
	b.signOut()

	b.fill("Name", saved[0])
	b.fill("Key", saved[1])
	if typed := b.credentials("current-password"); !slices.Equal(typed, saved) {
		b.T.Errorf("a password manager would read %q", typed)
	}
	b.follow("button", "Sign in")
	b.isAt(home)
}

func aSoleOwnerIsOfferedNoRefusal(b *tab, team testbed.Owner) {
	const own = "owner: change newcomer"
	team.Vend()
	b.open("t/" + team.Team + "/settings/team")
	b.click("button", own)
	b.sees("Make member")
	b.click("button", "More")
	b.sees("Leave the team")
	b.click("button", "More")

	team.Do("PATCH /teams/"+team.Team+"/members/"+b.Owner.ID(), testbed.J{"role": "admin"}).OK()
	b.seesLive("You are the only owner")
	for _, name := range []string{"Leave the team", "Delete the team", "More", own} {
		b.lacksButton(name)
	}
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
