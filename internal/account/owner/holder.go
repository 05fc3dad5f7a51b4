package owner

import (
	"context"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/id"
)

const (
	viaEndpoint = ` x JOIN endpoints e ON e.id = x.endpoint_id WHERE x.id = $1`
	viaSink     = ` x JOIN sinks s ON s.id = x.sink_id WHERE x.id = $1`
)

// ownerQueries find whose a thing is, by the prefix of its id.
var ownerQueries = map[string]string{
	"td":  `SELECT owner_id FROM todos WHERE id = $1`,
	"ev":  `SELECT owner_id FROM events WHERE id = $1`,
	"ep":  `SELECT owner_id FROM endpoints WHERE id = $1`,
	"cn":  `SELECT owner_id FROM connections WHERE id = $1`,
	"sk":  `SELECT owner_id FROM sinks WHERE id = $1`,
	"dg":  `SELECT owner_id FROM digests WHERE id = $1`,
	"iv":  `SELECT team_id FROM invitations WHERE id = $1`,
	"wh":  `SELECT e.owner_id FROM webhooks` + viaEndpoint,
	"nh":  `SELECT e.owner_id FROM notify_hooks` + viaEndpoint,
	"sch": `SELECT e.owner_id FROM schedules` + viaEndpoint,
	"gr":  `SELECT e.owner_id FROM oauth_grants` + viaEndpoint,
	"nt":  `SELECT s.owner_id FROM notifications` + viaSink,
	"su":  `SELECT s.owner_id FROM subscriptions` + viaSink,
}

// TeamsInput narrows a person's teams.
type TeamsInput struct {
	Owning string `json:"owning,omitempty" maxLength:"200" doc:"Only the team that owns the thing with this id, or the endpoint with this slug."`
}

// ListTeams is Teams, or only the one that owns a thing. What a stranger owns
// gives the same answer, by the same statements, as what does not exist.
func (o *Owners) ListTeams(ctx context.Context, personID string, in TeamsInput) (TeamList, error) {
	teams, err := teamsOf(ctx, o.DB, personID)
	if err != nil || len(teams) == 0 || in.Owning == "" {
		return TeamList{teams}, err
	}
	key, query := strings.ToLower(in.Owning), `SELECT owner_id FROM endpoints WHERE slug = $1`
	if prefix, _, _ := strings.Cut(key, "_"); id.Is(key) && ownerQueries[prefix] != "" {
		query = ownerQueries[prefix]
	}
	ownerID, err := db.Value[string](ctx, o.DB, query, key)
	return TeamList{slices.DeleteFunc(teams, func(t Team) bool { return t.ID != ownerID })}, db.Or(err, nil)
}
