// Package owner keeps the people and teams who own everything else, and
// people's API keys and identities.
package owner

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/text"
)

const maxName = 100

// Owner is a person.
type Owner struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	CreatedAt time.Time `json:"created_at"`
	InvitedBy string    `json:"invited_by,omitempty" doc:"The name of the person whose invitation made the account."`
	Admission
}

func (o *Owner) fields() []any {
	return append([]any{&o.ID, &o.Name, &o.CreatedAt, &o.InvitedBy}, o.Fields()...)
}

const selectOwners = `SELECT id, name, created_at, invited_by, listed_as, disabled FROM owners WHERE team_name = '' `

// Ref picks an API key, an identity or an invitation.
type Ref struct {
	ID string `json:"id"`
}

// Added is a new person, with the one sight of their first key.
type Added struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	APIKey string `json:"api_key"`
}

// Owners is the people and teams of one instance. The operator's commands need only DB and Clock.
type Owners struct {
	DB    *db.DB
	Clock clockwork.Clock
	// BaseURL begins invitations' links.
	BaseURL string
	// Box seals the keys that are offered to newcomers.
	Box *secret.Box
	// Issuer is the provider that people can sign in through, if there is one.
	Issuer string
	// Listed says whether an address is on the operator's list. It is nil without single sign-on.
	Listed func(address string) bool
	// TeamDeleted is steps that each remove what a team owns, or refuse.
	TeamDeleted []func(ctx context.Context, tx *db.Tx, teamID string) error
}

// Add creates a person with one API key.
func (o *Owners) Add(ctx context.Context, name string) (added Added, err error) {
	err = o.DB.Tx(ctx, func(tx *db.Tx) error {
		added, err = o.add(ctx, tx, name)
		return err
	})
	return added, err
}

// AddFirst creates a person if there is none yet. It hands their key to keep
// before the commit, so that a crash cannot leave a person whom nobody can be.
func (o *Owners) AddFirst(ctx context.Context, name string, keep func(apiKey string) error) error {
	return o.DB.Tx(ctx, func(tx *db.Tx) error {
		exists, err := db.Value[bool](ctx, tx, `SELECT EXISTS (SELECT 1 FROM owners)`)
		if err != nil || exists {
			return err
		}
		added, err := o.add(ctx, tx, name)
		if err != nil {
			return err
		}
		return keep(added.APIKey)
	})
}

func (o *Owners) add(ctx context.Context, tx *db.Tx, name string) (Added, error) {
	person, err := o.addPerson(ctx, tx, name, "")
	if fault.Is(err, fault.Conflict) {
		return Added{}, fault.New(fault.Conflict, "a person named %q exists; for a new key run: switchboard admin key add %[1]q", cleanName(name))
	} else if err != nil {
		return Added{}, err
	}
	return Added{person.ID, person.Name, o.mint(tx, person.ID, "first").APIKey}, nil
}

// addPerson creates a person with no API key, as part of tx.
func (o *Owners) addPerson(ctx context.Context, tx *db.Tx, name, invitedBy string) (Owner, error) {
	now := db.Now(o.Clock)
	person := Owner{ID: id.New("ow", now), Name: cleanName(name), CreatedAt: now, InvitedBy: invitedBy}
	if err := checkName(person.Name); err != nil {
		return Owner{}, err
	}
	_, err := db.Value[string](ctx, tx,
		`INSERT INTO owners (id, name, created_at, invited_by, payer_id) VALUES ($1, $2, $3, $4, $1) ON CONFLICT DO NOTHING RETURNING id`, person.ID, person.Name, now, invitedBy)
	return person, db.Or(err, fault.New(fault.Conflict, "that name is taken; choose another"))
}

// checkName keeps a name from standing in for another person's or team's id.
func checkName(name string) error {
	if name == "" {
		return fault.Invalid("name", "must not be empty")
	}
	if _, isID := id.Time(strings.ToLower(name)); isID {
		return fault.Invalid("name", "must not look like an id")
	}
	return nil
}

func cleanName(name string) string { return strings.ToLower(text.Line(name, maxName)) }

// Get returns the person with the id, unless they may no longer come in.
func (o *Owners) Get(ctx context.Context, ownerID string, _ struct{}) (Owner, error) {
	found, err := db.One(ctx, o.DB, (*Owner).fields, selectOwners+`AND id = $1`, ownerID)
	if err != nil {
		return Owner{}, db.Or(err, fault.Missing("person"))
	}
	return found, o.Admits(found.Admission)
}

// Named returns the person with the name, in any letter case.
func (o *Owners) Named(ctx context.Context, name string) (Owner, error) {
	found, err := db.One(ctx, o.DB, (*Owner).fields, selectOwners+`AND name = $1`, cleanName(name))
	return found, db.Or(err, fault.Missing("person"))
}

// All returns every person, for the operator.
func (o *Owners) All(ctx context.Context) ([]Owner, error) {
	return db.All(ctx, o.DB, (*Owner).fields, selectOwners+`ORDER BY name`)
}

// Lock locks the owner's row until tx ends, so that a count against one of
// their ceilings stays true.
func Lock(ctx context.Context, tx *db.Tx, ownerID string) error {
	_, err := db.Value[string](ctx, tx, `SELECT id FROM owners WHERE id = $1 AND deleted_at IS NULL FOR NO KEY UPDATE`, ownerID)
	return db.Or(err, fault.Missing("owner"))
}

// Locked runs fn in a transaction that begins with Lock.
func Locked(ctx context.Context, d *db.DB, ownerID string, fn func(*db.Tx) error) error {
	return d.Tx(ctx, func(tx *db.Tx) error {
		if err := Lock(ctx, tx, ownerID); err != nil {
			return err
		}
		return fn(tx)
	})
}

// MakeRoom takes the owner's lock, and checks that they may have one more of a
// thing under the name. The thing's table is its plural.
func MakeRoom(ctx context.Context, tx *db.Tx, ownerID, thing, name string, ceiling int) error {
	if err := Lock(ctx, tx, ownerID); err != nil {
		return err
	}
	names, err := db.Values[string](ctx, tx, `SELECT name FROM `+thing+`s WHERE owner_id = $1`, ownerID)
	switch err := cmp.Or(err, checkName(name)); {
	case err != nil:
		return err
	case slices.Contains(names, name):
		return fault.New(fault.Conflict, "you have a %s named %s; choose another name, or delete that one", thing, name)
	case len(names) >= ceiling:
		return fault.New(fault.CeilingExceeded, "you have %d %ss, which is the most; delete one first", len(names), thing)
	}
	return nil
}
