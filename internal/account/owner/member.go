package owner

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// Member is a person in a team.
type Member struct {
	ID       string    `json:"id" doc:"The person's id."`
	Name     string    `json:"name"`
	Role     Role      `json:"role" enum:"member,admin,owner"`
	JoinedAt time.Time `json:"joined_at"`
}

// MemberList is all of a team's people.
type MemberList struct {
	Members []Member `json:"members"`
}

// LastOwner reports whether the person is the only owner, who can neither leave nor step down.
func (l MemberList) LastOwner(personID string) bool {
	owners := slices.DeleteFunc(slices.Clone(l.Members), func(m Member) bool { return m.Role != AsOwner })
	return len(owners) == 1 && owners[0].ID == personID
}

// Members returns a team's people by name.
func (o *Owners) Members(ctx context.Context, t Team, _ struct{}) (MemberList, error) {
	members, err := membersOf(ctx, o.DB, t.ID)
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	return MemberList{members}, err
}

func membersOf(ctx context.Context, q db.Querier, teamID string) ([]Member, error) {
	return db.All(ctx, q, func(m *Member) []any { return []any{&m.ID, &m.Name, &m.Role, &m.JoinedAt} },
		`SELECT o.id, o.name, m.role, m.joined_at FROM members m JOIN owners o ON o.id = m.person_id WHERE m.team_id = $1`, teamID)
}

// MemberRef picks one of a team's people.
type MemberRef struct {
	Member string `json:"member" doc:"The person's name or id."`
}

// RoleInput is a member's new role.
type RoleInput struct {
	MemberRef
	Role Role `json:"role" enum:"member,admin,owner"`
}

// SetRole changes a member's role. Only an owner makes or unmakes an owner.
func (o *Owners) SetRole(ctx context.Context, t Team, in RoleInput) (changed Member, err error) {
	err = o.inTeam(ctx, t, AsAdmin, func(tx *db.Tx, t Team) error {
		if err := t.Needs(in.Role); err != nil {
			return err
		}
		if changed, err = demote(ctx, tx, t, in.Member, in.Role); err != nil {
			return err
		}
		changed.Role = in.Role
		tx.Exec(`UPDATE members SET role = $3 WHERE team_id = $1 AND person_id = $2`, t.ID, changed.ID, in.Role)
		return nil
	})
	return changed, err
}

// RemoveMember takes a person out of the team. Anyone may take themselves out.
func (o *Owners) RemoveMember(ctx context.Context, t Team, in MemberRef) error {
	return o.inTeam(ctx, t, AsMember, func(tx *db.Tx, t Team) error {
		m, err := demote(ctx, tx, t, in.Member, AsMember)
		if err == nil && m.ID != t.PersonID {
			err = t.Needs(AsAdmin)
		}
		if err == nil {
			tx.Exec(`DELETE FROM members WHERE team_id = $1 AND person_id = $2`, t.ID, m.ID)
		}
		return err
	})
}

// demote finds a member who may be left with only the given role, and withdraws
// the invitations that they could then no longer make: one could let them back in.
func demote(ctx context.Context, tx *db.Tx, t Team, nameOrID string, to Role) (Member, error) {
	members, err := membersOf(ctx, tx, t.ID)
	if err != nil {
		return Member{}, err
	}
	i := slices.IndexFunc(members, func(m Member) bool { return m.ID == nameOrID })
	if i < 0 {
		i = slices.IndexFunc(members, func(m Member) bool { return m.Name == cleanName(nameOrID) })
	}
	if i < 0 {
		return Member{}, fault.Missing("member")
	}
	m := members[i]
	if err := t.Needs(m.Role); err != nil {
		return Member{}, err
	}
	if to != AsOwner && (MemberList{members}).LastOwner(m.ID) {
		return Member{}, fault.New(fault.Conflict, "%s is the team's last owner; make another first, or delete the team", m.Name)
	}
	if !to.Covers(m.Role) {
		tx.Exec(`DELETE FROM invitations WHERE team_id = $1 AND invited_by = $2 AND ($3 OR role = 'owner')`, t.ID, m.ID, to == AsMember)
	}
	return m, nil
}
