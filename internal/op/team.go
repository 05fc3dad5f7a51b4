package op

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// teamField makes a person's call one for a team. It is part of no input type,
// so that no operation can forget to check it.
const teamField = "team"

const teamDoc = "Act for this team of yours: its slug, or its name if no other of yours shares it. An id, or an endpoint's slug, finds its team without."

// members lets every member of a team call the operation. The default is its admins.
func (o *Op) members() *Op {
	o.Role = owner.AsMember
	return o
}

// teamOwners keeps the operation for a team's owners.
func (o *Op) teamOwners() *Op {
	o.Role = owner.AsOwner
	return o
}

// personal marks an operation on a person's own account, which takes no team.
func (o *Op) personal() *Op {
	o.Role = ""
	return o
}

// actFor returns the caller as the team that args names, if it names one and
// their role there allows the operation. It takes the field out of args.
func (o *Op) actFor(ctx context.Context, who access.Caller, args Args) (access.Caller, error) {
	raw, given := args[teamField]
	if !given || !who.IsOwner() || o.Role == "" {
		return who, nil
	}
	delete(args, teamField)
	var key string
	if json.Unmarshal(raw, &key) != nil {
		return who, fault.Invalid(teamField, "expected string")
	}
	key = strings.TrimSpace(text.Clean(key))
	if key == "" {
		if string(raw) == "null" {
			return who, nil
		}
		// An unset variable in a script must not turn a call for a team into one for the person.
		return who, fault.Invalid(teamField, "is blank; name a team, or leave it out to act for yourself")
	}
	personID := who.OwnerID()
	find := func(ctx context.Context, key string) (owner.Team, error) {
		t, err := o.owners.Team(ctx, personID, key)
		if err != nil {
			return t, err
		}
		return t, t.Needs(o.Role)
	}
	t, err := find(ctx, key)
	if err != nil {
		return access.Caller{}, err
	}
	return access.AsTeam(t).While(func(ctx context.Context) error {
		now, err := find(ctx, t.ID)
		if err == nil && now.ID != t.ID { // another team's name passed for the id
			return fault.Missing("team")
		}
		if err != nil {
			return err
		}
		return who.Recheck(ctx)
	}), nil
}

// filters are the fields by which a list, or a change to many, picks among one owner's things.
var filters = []string{"webhook_id", "sink", "endpoint"}

// teamOwning returns the id of the person's team that owns what a call names, or "".
func (o *Op) teamOwning(ctx context.Context, who access.Caller, args Args) (string, error) {
	if !who.IsOwner() || who.Team() != nil || o.Role == "" {
		return "", nil
	}
	// If the route has a thing in its path, any other is only a destination or a part of it.
	fields := filters
	if _, rest, found := strings.Cut(o.Path, "{"); found {
		first, _, _ := strings.Cut(rest, "}")
		fields = []string{first}
	}
	for _, field := range fields {
		var key string
		_ = json.Unmarshal(args[field], &key) // anything but a string leaves it empty
		if key = strings.TrimSpace(text.Clean(key)); key == "" {
			continue
		}
		// Only an endpoint has a slug. A sink or a digest may be named like one.
		if field != "endpoint" && !id.Is(key) {
			return "", nil
		}
		found, err := o.owners.ListTeams(ctx, who.OwnerID(), owner.TeamsInput{Owning: key})
		if err != nil || len(found.Teams) != 1 {
			return "", err
		}
		return found.Teams[0].ID, nil
	}
	return "", nil
}

// byTeam adapts an operation on a team itself.
func byTeam[In, Out any](fn func(context.Context, owner.Team, In) (Out, error)) func(context.Context, access.Caller, In) (Out, error) {
	return func(ctx context.Context, who access.Caller, in In) (out Out, err error) {
		if who.Team() == nil {
			return out, fault.Invalid(teamField, "is required")
		}
		return fn(ctx, *who.Team(), in)
	}
}
