package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/jonboulle/clockwork"
	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/app/instance"
	"github.com/switchboard/switchboard/internal/platform/disk"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/work/room"
)

func adminCommand() *cobra.Command {
	return group("admin", "Work on the database itself",
		backupCommand(), restoreCommand(), copyCommand(), rotateKeyCommand(), resetKeyCommand(), compactCommand(),
		group("user", "Manage the people of this instance",
			onDatabase("add NAME", "Add a person, and print their first API key", mayCreate, addUser),
			onDatabase("list", "List the people, and what each stores together with their teams", mustExist, listUsers),
			onDatabase("disable NAME", "Shut a person out of the API, the board and their OAuth clients; their endpoints keep running", mustExist, setDisabled(true)),
			onDatabase("enable NAME", "Let a disabled person in again", mustExist, setDisabled(false))),
		group("key", "Replace a lost API key",
			onDatabase("add NAME", "Give a person another API key", mustExist, addUserKey)))
}

// Whether a command may start a new data folder that it is given by name. For
// most, a missing one is a typing mistake, and an empty database would give a
// wrong answer. A missing default one means another user's or PostgreSQL's server.
const (
	mayCreate = true
	mustExist = false
)

func onDatabase(use, short string, create bool, do func(context.Context, *run, *owner.Owners) error) *cobra.Command {
	var load settingsLoader
	cmd := command(use, short, func(r *run) error {
		c, err := r.loadInstance(load)
		if err != nil {
			return err
		}
		named := r.given("data-dir") != "" || os.Getenv("SWITCHBOARD_DATA_DIR") != ""
		if err := instance.MustExist(r.cmd.Context(), c); err != nil && (!create || !named) {
			return err
		}
		clock := clockwork.NewRealClock()
		d, err := instance.Open(r.cmd.Context(), c, clock)
		if err != nil {
			return err
		}
		defer d.Close()
		return do(r.cmd.Context(), r, &owner.Owners{DB: d, Clock: clock})
	})
	load = addSettings(cmd.Flags(), "DATA_DIR", "DATABASE_URL")
	return cmd
}

func addUser(ctx context.Context, r *run, owners *owner.Owners) error {
	added, err := owners.Add(ctx, r.arg)
	if err != nil {
		return err
	}
	return printValue(r, added, func(s *screen, a owner.Added) {
		s.heading("Person " + a.ID + ". The key is shown only now.")
		s.fields("Name", a.Name, keyVariable, a.APIKey)
	})
}

// user is a person as the operator sees them.
type user struct {
	owner.Owner
	StoredBytes disk.Bytes `json:"stored_bytes"`
}

func listUsers(ctx context.Context, r *run, owners *owner.Owners) error {
	all, err := owners.All(ctx)
	if err != nil {
		return err
	}
	stored, err := room.Totals(ctx, owners.DB)
	if err != nil {
		return err
	}
	users := []user{}
	for _, o := range all {
		users = append(users, user{o, stored[o.ID]})
	}
	return printValue(r, map[string][]user{"users": users}, func(s *screen, list map[string][]user) {
		table(s, "people", list["users"], "ID\tCREATED\tSTORED\tINVITED BY\tNAME", func(u user) []any {
			if u.Disabled {
				u.Name += " (disabled)"
			}
			return []any{u.ID, u.CreatedAt, u.StoredBytes.String(), u.InvitedBy, u.Name}
		})
	})
}

func namedUser(ctx context.Context, r *run, owners *owner.Owners) (owner.Owner, error) {
	person, err := owners.Named(ctx, r.arg)
	if fault.Is(err, fault.NotFound) {
		err = fmt.Errorf("%w; 'switchboard admin user list' shows their names", err)
	}
	return person, err
}

func setDisabled(disabled bool) func(context.Context, *run, *owner.Owners) error {
	return func(ctx context.Context, r *run, owners *owner.Owners) error {
		person, err := namedUser(ctx, r, owners)
		if err == nil {
			person.Disabled, err = disabled, owners.SetDisabled(ctx, person.ID, disabled)
		}
		if err != nil {
			return err
		}
		return printValue(r, person, func(s *screen, p owner.Owner) {
			if p.Disabled {
				s.line("%s is shut out. Their endpoints keep running, and 'switchboard admin user list' shows whom they invited.", p.Name)
			} else {
				s.line("%s may come in again.", p.Name)
			}
		})
	}
}

func addUserKey(ctx context.Context, r *run, owners *owner.Owners) error {
	person, err := namedUser(ctx, r, owners)
	if err != nil {
		return err
	}
	key, err := owners.CreateKey(ctx, person.ID, owner.CreateKeyInput{Name: "from the operator"})
	if err != nil {
		return err
	}
	return printValue(r, key, drawNewKey)
}
