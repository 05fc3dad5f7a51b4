// Package access says who is calling, and what they may reach. Only code that
// has checked a credential makes a Caller, and a test holds that.
package access

import (
	"cmp"
	"context"
	"slices"

	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/account/session"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// Caller is who asks for an operation: a person, a person who acts for a team,
// or an agent on one endpoint. The zero value is nobody, and may do nothing.
type Caller struct {
	ownerID string
	isOwner bool
	team    *owner.Team
	grant   Grant
	agent   Agent
	recheck func(context.Context) error
	// oauthGrant is the id of the consent whose access token was shown.
	oauthGrant string
	keyID      string
}

// Grant is what one endpoint's agent may reach.
type Grant struct {
	OwnerID, EndpointID string
	Queues, Verbs       []string
}

// Agent is an endpoint as it was read when its agent was authenticated.
type Agent interface{ Grant() Grant }

// AsPerson is a person who acts for themselves.
func AsPerson(personID string) Caller { return Caller{ownerID: personID, isOwner: personID != ""} }

// AsTeam is a person who acts for a team, which is then the owner.
func AsTeam(t owner.Team) Caller { return Caller{ownerID: t.ID, isOwner: t.ID != "", team: &t} }

// AsAgent is the agent of an endpoint.
func AsAgent(a Agent) Caller {
	grant := a.Grant()
	if grant.EndpointID == "" {
		return Caller{}
	}
	return Caller{ownerID: grant.OwnerID, grant: grant, agent: a}
}

// While returns the caller for as long as check passes, which replaces any earlier check.
func (c Caller) While(check func(context.Context) error) Caller {
	c.recheck = check
	return c
}

// Recheck fails once the API key or access token that was shown, or the role
// behind it, has ended. A call that has waited asks before it goes on.
func (c Caller) Recheck(ctx context.Context) error {
	if c.recheck == nil {
		return nil
	}
	return c.recheck(ctx)
}

// Through returns the caller as the client of an OAuth grant.
func (c Caller) Through(grantID string) Caller {
	c.oauthGrant = grantID
	return c
}

// OAuthGrant is empty unless the caller showed an access token.
func (c Caller) OAuthGrant() string { return c.oauthGrant }

// AsProven is AsPerson for one who has just shown a key or a session.
func AsProven(p session.Proof) Caller {
	c := AsPerson(p.PersonID)
	c.keyID = p.KeyID
	return c
}

// Proof is what AsProven was given.
func (c Caller) Proof() session.Proof { return session.Proof{PersonID: c.ownerID, KeyID: c.keyID} }

// OwnerID is the person or team whose things the call is about.
func (c Caller) OwnerID() string { return c.ownerID }

// IsOwner reports whether the caller is that person, or acts for that team.
func (c Caller) IsOwner() bool { return c.isOwner }

// Team is nil unless a person acts for one.
func (c Caller) Team() *owner.Team { return c.team }

// Agent is nil unless the caller is one.
func (c Caller) Agent() Agent { return c.agent }

// EndpointID is empty unless the caller is an agent.
func (c Caller) EndpointID() string { return c.grant.EndpointID }

// Reaches reports whether the caller may see what belongs to an endpoint. If
// not, the answer must be the same as for an unknown id.
func (c Caller) Reaches(ownerID, endpointID string) bool {
	return ownerID == c.ownerID && (c.isOwner || c.agent != nil && c.grant.EndpointID == endpointID)
}

// Drains reports whether the caller is the owner or was granted the queue.
func (c Caller) Drains(queue string) bool { return c.isOwner || slices.Contains(c.grant.Queues, queue) }

// Manages reports whether a person may see the owner's hooks and sinks, as a team's member may not.
func (c Caller) Manages() bool {
	return c.isOwner && (c.team == nil || c.team.Role.Covers(owner.AsAdmin))
}

// May returns a forbidden fault unless the caller is the owner or was granted
// the verb. A person's role in a team is checked by op, before it makes their Caller.
func (c Caller) May(verb string) error {
	verb = cmp.Or(comesWith[verb], verb)
	if c.isOwner || c.agent != nil && (slices.Contains(c.grant.Verbs, verb) || slices.Contains(Always.Verbs, verb)) {
		return nil
	}
	return fault.New(fault.Forbidden, "%s is not granted to this endpoint; its owner can grant it", verb)
}
