package testbed

import (
	"crypto/rand"

	"github.com/switchboard/switchboard/internal/account/owner"
)

// For is the same person, acting for a team in every call, or for themselves if slug is empty.
func (o Owner) For(slug string) Owner {
	o.Team = slug
	return o
}

// ID is the person's id.
func (o Owner) ID() string {
	o.T.Helper()
	return o.For("").Do("GET /me", nil).OK().Str("id")
}

// NewTeam makes a team, and returns the person acting for it.
func (o Owner) NewTeam(name string) Owner {
	o.T.Helper()
	return o.For(o.For("").Do("POST /teams", J{"name": name}).OK().Str("slug"))
}

// Invite makes an invitation to the team that the person acts for.
func (o Owner) Invite(role string) Answer {
	o.T.Helper()
	return o.Do("POST /teams/"+o.Team+"/invitations", J{"role": role}).OK()
}

// Accept uses an invitation's link.
func (o Owner) Accept(link string) Answer {
	return o.For("").Do("POST /invitations/accept", J{"invitation": link})
}

// Stranger adds another person, who calls the same server.
func (o Owner) Stranger() Owner {
	o.T.Helper()
	return o.bed.person(o.URL)
}

// Recruit adds a person to the team that o acts for, and returns them acting for it.
func (o Owner) Recruit(role string) Owner {
	o.T.Helper()
	recruit := o.Stranger()
	recruit.Accept(o.Invite(role).Str("url")).OK()
	return recruit.For(o.Team)
}

// LinkIdentity gives the person an identity at a made-up issuer, and returns its id.
func (o Owner) LinkIdentity() string {
	o.T.Helper()
	issuer := "https://example.com/" + rand.Text()
	if err := (&owner.Owners{DB: o.bed.DB, Clock: o.bed.Clock}).Link(o.T.Context(), o.ID(), owner.Claims{Issuer: issuer, Subject: "1"}); err != nil {
		o.T.Fatal(err)
	}
	return o.For("").Do("GET /identities", nil).OK().Str(`identities.#(issuer=="` + issuer + `").id`)
}
