package overview

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/wire/state"
	"github.com/switchboard/switchboard/internal/work/listener"
	"github.com/switchboard/switchboard/internal/work/queue"
)

const (
	maxAgents = 20
	// The agents that are shown share rowBudget, for each state, for their costs and for their weeks.
	rowBudget, leastRows = 2000, 100
	// lately is how long an agent that polls, or starts for each hint, counts as being there.
	lately = 5 * time.Minute
)

// Agent is one endpoint, and what its agent is doing.
type Agent struct {
	Endpoint    string              `json:"endpoint" doc:"The endpoint's slug."`
	Name        string              `json:"name"`
	Status      Status              `json:"status" enum:"paused,budget,capped,working,out,listening,polling,absent" doc:"The first of these that holds. polling is a worker that called in the last 5 minutes, and is not waiting."`
	CappedUntil time.Time           `json:"capped_until,omitzero" doc:"With the status budget or capped: when that has room."`
	Listeners   []listener.Listener `json:"listeners,omitempty" doc:"One for each kind that it has had."`
	SeenAt      time.Time           `json:"seen_at,omitzero" doc:"The latest of theirs."`
	queue.Load
	Cost queue.Cost  `json:"cost" doc:"The last 24 hours, as its budget counts them."`
	Week []queue.Day `json:"week,omitempty" doc:"Seven times 24 hours, oldest first, ending now. For a busy agent it is some minutes old, and absent while it is being counted."`

	endpoint *endpoint.Endpoint
}

// AgentNow is an Agent by itself.
type AgentNow struct {
	AsOf time.Time `json:"as_of" doc:"The server's time, by which to tell ages."`
	Agent
}

// Agent returns one endpoint's row, whether or not the overview has room for it.
func (s *Overviews) Agent(ctx context.Context, who access.Caller, in endpoint.Ref) (AgentNow, error) {
	e, err := s.Endpoints.Live(ctx, who, in)
	if err != nil {
		return AgentNow{}, err
	}
	shown, _, err := s.agents(ctx, who.OwnerID(), []endpoint.Endpoint{e}, nil)
	if err != nil {
		return AgentNow{}, err
	}
	return AgentNow{db.Now(s.Clock), shown[0]}, nil
}

// agents returns those that are shown, of the live endpoints, with those that need attention first.
func (s *Overviews) agents(ctx context.Context, ownerID string, live []endpoint.Endpoint, depths []queue.Depth) (shown []Agent, costs []queue.Cost, err error) {
	all, err := s.roster(ctx, ownerID, live)
	if err == nil {
		all, err = s.choose(ctx, all, depths)
	}
	if err != nil {
		return nil, nil, err
	}
	endpoints := make([]endpoint.Endpoint, len(all))
	for i, a := range all {
		endpoints[i] = *a.endpoint
	}
	if costs, err = s.Queue.Costs(ctx, endpoints, s.Clock.Now().Add(-queue.BudgetWindow), rowBudget); err != nil {
		return nil, nil, err
	}
	shown = make([]Agent, len(all))
	limit := max(rowBudget/max(len(all), 1)/leastRows, 1) * leastRows
	for i, a := range all {
		if a.Load, err = s.Queue.Load(ctx, a.endpoint.ID, limit); err != nil {
			return nil, nil, err
		}
		if a.Week, err = s.week(ctx, endpoints[i], limit); err != nil {
			return nil, nil, err
		}
		a.Cost = queue.Cost{Endpoint: a.Endpoint}
		if at := slices.IndexFunc(costs, func(c queue.Cost) bool { return c.Endpoint == a.Endpoint }); at >= 0 {
			a.Cost = costs[at]
		}
		if a.Status = a.status(s.Clock.Now()); a.atLimit() { // a pause outlasts the limit
			a.CappedUntil = a.endpoint.CappedUntil
		}
		shown[i] = *a
	}
	// Beyond this, rows keep their places, so that a live page does not shuffle them.
	calm := map[bool]int{false: 1}
	slices.SortFunc(shown, func(a, b Agent) int {
		return cmp.Or(calm[a.NeedsAttention()]-calm[b.NeedsAttention()], cmp.Compare(a.Name, b.Name))
	})
	return shown, costs, nil
}

// roster returns an Agent for each endpoint, with its listeners and the status that follows from those alone.
func (s *Overviews) roster(ctx context.Context, ownerID string, live []endpoint.Endpoint) ([]*Agent, error) {
	all, byID := make([]*Agent, len(live)), make(map[string]*Agent, len(live))
	for i, e := range live {
		all[i] = &Agent{Endpoint: e.Slug, Name: e.Name, endpoint: &live[i]}
		byID[e.ID] = all[i]
	}
	connected, err := s.Listeners.Of(ctx, idsOf(all))
	if err != nil {
		return nil, err
	}
	slices.SortFunc(connected, func(a, b listener.Listener) int { return cmp.Compare(b.Kind, a.Kind) }) // workers first
	hooks, err := s.Hooks.Listeners(ctx, ownerID)
	for _, l := range append(connected, hooks...) {
		if a := byID[l.EndpointID]; a != nil {
			a.Listeners = append(a.Listeners, l)
			if l.SeenAt.After(a.SeenAt) {
				a.SeenAt = l.SeenAt
			}
		}
	}
	now := s.Clock.Now()
	for _, a := range all {
		a.Status = a.status(now)
	}
	return all, err
}

// choose narrows a crowd to maxAgents. It asks only whether an endpoint has a todo
// in a state, only if the owner has any, and only until the rows are filled.
func (s *Overviews) choose(ctx context.Context, all []*Agent, depths []queue.Depth) (chosen []*Agent, err error) {
	if len(all) <= maxAgents {
		return all, nil
	}
	anyone := func(*Agent) bool { return true }
	for _, tier := range []struct {
		takes   func(*Agent) bool
		holding state.State
	}{
		{anyone, state.Dead},
		{(*Agent).unattended, state.Pending},
		{(*Agent).atLimit, ""},
		{anyone, state.Claimed},
		{func(a *Agent) bool { return !a.unattended() }, state.Pending},
	} {
		ids := idsOf(slices.DeleteFunc(slices.Clone(all), func(a *Agent) bool { return !tier.takes(a) }))
		room := maxAgents - len(chosen)
		if tier.holding != "" {
			if room == 0 || len(ids) == 0 || !slices.ContainsFunc(depths, func(d queue.Depth) bool { return d.Has(tier.holding) }) {
				continue
			}
			if ids, err = s.Queue.Holding(ctx, ids, tier.holding, room); err != nil {
				return nil, err
			}
		}
		for _, endpointID := range ids[:min(len(ids), room)] {
			at := slices.IndexFunc(all, func(a *Agent) bool { return a.endpoint.ID == endpointID })
			chosen = append(chosen, all[at])
			all = slices.Delete(all, at, at+1)
		}
	}
	// To the hour, or agents that are all there would take turns in the last rows.
	slices.SortStableFunc(all, func(a, b *Agent) int { return b.SeenAt.Truncate(time.Hour).Compare(a.SeenAt.Truncate(time.Hour)) })
	return append(chosen, all[:maxAgents-len(chosen)]...), nil
}

func idsOf(agents []*Agent) []string {
	ids := make([]string, len(agents))
	for i, a := range agents {
		ids[i] = a.endpoint.ID
	}
	return ids
}
