package owner

import (
	"context"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// maxTeams is how many one person may be in. Each brings ceilings of its own.
const maxTeams = 50

// Role is what a member of a team may do. Each takes in those before it.
type Role string

// The roles.
const (
	AsMember Role = "member"
	AsAdmin  Role = "admin"
	AsOwner  Role = "owner"
)

var roles = []Role{AsMember, AsAdmin, AsOwner}

// Covers reports whether r may do what other may.
func (r Role) Covers(other Role) bool { return slices.Contains(r.AndBelow(), other) }

// AndBelow is the roles that r covers, least first.
func (r Role) AndBelow() []Role { return slices.Clone(roles[:slices.Index(roles, r)+1]) }

// Team is an owner that people share, as one of them sees it.
type Team struct {
	ID        string    `json:"id"`
	Slug      string    `json:"slug"`
	Name      string    `json:"name"`
	Role      Role      `json:"role" enum:"member,admin,owner" doc:"Yours."`
	CreatedAt time.Time `json:"created_at"`

	// PersonID and PersonName are whose role it is.
	PersonID   string `json:"-"`
	PersonName string `json:"-"`
}

const selectTeams = `SELECT o.id, o.name, o.team_name, m.role, o.created_at, m.person_id,
	(SELECT name FROM owners WHERE id = m.person_id) FROM members m JOIN owners o ON o.id = m.team_id `

func (t *Team) fields() []any {
	return []any{&t.ID, &t.Slug, &t.Name, &t.Role, &t.CreatedAt, &t.PersonID, &t.PersonName}
}

// Needs refuses a person whose role is less than the given one.
func (t Team) Needs(role Role) error {
	if t.Role.Covers(role) {
		return nil
	}
	return fault.New(fault.Forbidden, "this takes the role %s in the team %s, and yours is %s; ask one who has it", role, t.Slug, t.Role)
}

// TeamList is the teams that a person is in.
type TeamList struct {
	Teams []Team `json:"teams"`
}

// Teams returns the person's teams by name.
func (o *Owners) Teams(ctx context.Context, personID string, _ struct{}) (TeamList, error) {
	teams, err := teamsOf(ctx, o.DB, personID)
	return TeamList{teams}, err
}

// teamsOf runs with every call for a team. It orders by an expression, since
// PostgreSQL would follow the index on the bare name through every owner.
func teamsOf(ctx context.Context, q db.Querier, personID string) ([]Team, error) {
	return db.All(ctx, q, (*Team).fields, selectTeams+`WHERE m.person_id = $1 ORDER BY o.name || ''`, personID)
}

// Team returns one of the person's teams by its slug or id, or by a name that no
// other of theirs shares. It reads the database each time, so a removal takes effect at once.
func (o *Owners) Team(ctx context.Context, personID, key string) (Team, error) {
	teams, err := teamsOf(ctx, o.DB, personID)
	if err != nil {
		return Team{}, err
	}
	named := id.Match(teams, key, func(t Team) (_, _, _ string) { return t.ID, t.Slug, t.Name })
	switch len(named) {
	case 0:
		return Team{}, fault.Missing("team")
	case 1:
		return named[0], nil
	}
	return Team{}, fault.Invalid("team", "more than one has this name; use a slug, such as %s or %s", named[0].Slug, named[1].Slug)
}

// TeamInput names a team.
type TeamInput struct {
	Name string `json:"name" maxLength:"100"`
}

// CreateTeam makes a team with the person as its owner.
func (o *Owners) CreateTeam(ctx context.Context, personID string, in TeamInput) (Team, error) {
	now := db.Now(o.Clock)
	t := Team{ID: id.New("tm", now), Name: text.Line(in.Name, maxName), Role: AsOwner, CreatedAt: now, PersonID: personID}
	if err := checkName(t.Name); err != nil {
		return Team{}, err
	}
	t.Slug = id.Slug(t.Name, "team")
	return t, o.DB.Tx(ctx, func(tx *db.Tx) error {
		tx.Exec(`INSERT INTO owners (id, name, team_name, created_at, payer_id) VALUES ($1, $2, $3, $4, $5)`, t.ID, t.Slug, t.Name, now, personID)
		return o.join(ctx, tx, t.ID, personID, AsOwner)
	})
}

func (o *Owners) join(ctx context.Context, tx *db.Tx, teamID, personID string, role Role) error {
	if err := Lock(ctx, tx, personID); err != nil {
		return err
	}
	teams, err := teamsOf(ctx, tx, personID)
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(teams, func(t Team) bool { return t.ID == teamID }):
		return fault.New(fault.Conflict, "you are in this team already; the invitation is still good for somebody else")
	case len(teams) >= maxTeams:
		return fault.New(fault.CeilingExceeded, "you are in %d teams, which is the most; leave one first", len(teams))
	}
	tx.Exec(`INSERT INTO members (team_id, person_id, role, joined_at) VALUES ($1, $2, $3, $4)`, teamID, personID, role, o.Clock.Now())
	return nil
}

// GetTeam returns the team that the caller acts for.
func (o *Owners) GetTeam(_ context.Context, t Team, _ struct{}) (Team, error) { return t, nil }

// DeleteTeam ends everybody's access. The owner's row stays, for the history
// that is yet to be pruned.
func (o *Owners) DeleteTeam(ctx context.Context, t Team, _ struct{}) error {
	return o.inTeam(ctx, t, AsOwner, func(tx *db.Tx, _ Team) error {
		for _, f := range o.TeamDeleted {
			if err := f(ctx, tx, t.ID); err != nil {
				return err
			}
		}
		tx.Exec(`DELETE FROM invitations WHERE team_id = $1`, t.ID)
		tx.Exec(`DELETE FROM members WHERE team_id = $1`, t.ID)
		tx.Exec(`UPDATE owners SET deleted_at = $2 WHERE id = $1`, t.ID, o.Clock.Now())
		return nil
	})
}

// inTeam runs fn under the team's lock, if the caller still has the role by then.
func (o *Owners) inTeam(ctx context.Context, t Team, role Role, fn func(*db.Tx, Team) error) error {
	return Locked(ctx, o.DB, t.ID, func(tx *db.Tx) error {
		t, err := db.One(ctx, tx, (*Team).fields, selectTeams+`WHERE m.team_id = $1 AND m.person_id = $2`, t.ID, t.PersonID)
		if err != nil {
			return db.Or(err, fault.Missing("team"))
		}
		if err := t.Needs(role); err != nil {
			return err
		}
		if err := fn(tx, t); err != nil {
			return err
		}
		return followPayer(ctx, tx, t.ID)
	})
}

// followPayer hands a team's storage to its longest-standing owner, once the person
// whom it counts against is no longer one. A deleted team stays with that person.
func followPayer(ctx context.Context, tx *db.Tx, teamID string) error {
	members, err := membersOf(ctx, tx, teamID)
	members = slices.DeleteFunc(members, func(m Member) bool { return m.Role != AsOwner })
	if err != nil || len(members) == 0 {
		return err
	}
	eldest := slices.MinFunc(members, func(a, b Member) int { return a.JoinedAt.Compare(b.JoinedAt) })
	tx.Exec(`UPDATE owners SET payer_id = $2 WHERE id = $1
		AND NOT EXISTS (SELECT 1 FROM members WHERE team_id = $1 AND person_id = owners.payer_id AND role = 'owner')`, teamID, eldest.ID)
	return nil
}

// TeamSlug returns the slug of an owner that is a team, and "" for a person.
func TeamSlug(ctx context.Context, q db.Querier, ownerID string) (string, error) {
	slug, err := db.Value[string](ctx, q, `SELECT name FROM owners WHERE id = $1 AND team_name <> ''`, ownerID)
	return slug, db.Or(err, nil)
}
