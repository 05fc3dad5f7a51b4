// Package overview answers "is anything wrong?" for one owner, at a cost that
// does not grow with their history or their backlog.
package overview

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/page"
	"github.com/switchboard/switchboard/internal/wire/state"
	"github.com/switchboard/switchboard/internal/work/doorbell"
	"github.com/switchboard/switchboard/internal/work/forge"
	"github.com/switchboard/switchboard/internal/work/hook"
	"github.com/switchboard/switchboard/internal/work/listener"
	"github.com/switchboard/switchboard/internal/work/queue"
	"github.com/switchboard/switchboard/internal/work/room"
	"github.com/switchboard/switchboard/internal/work/silence"
)

// Config is what overviews are made of.
type Config struct {
	Clock      clockwork.Clock
	Endpoints  *endpoint.Endpoints
	Queue      *queue.Queue
	History    *event.History
	Webhooks   *webhook.Webhooks
	Hooks      *hook.Hooks
	Doorbells  *doorbell.Doorbells
	Listeners  *listener.Listeners
	Outbox     *outbox.Outbox
	ForgeHooks *forge.Keeper
	Room       *room.Room
	Silence    *silence.Watch
}

// Overviews makes them.
type Overviews struct {
	Config
	mu sync.Mutex
	// busy holds the owners whose last day is too much to count during a call.
	busy map[string]*busyOwner
	// weeks holds the same for agents, by their endpoints' ids.
	weeks map[string]busyWeek
}

// New returns Overviews. Run CountArrivals and CountWeeks in the background.
func New(c Config) *Overviews {
	return &Overviews{Config: c, busy: map[string]*busyOwner{}, weeks: map[string]busyWeek{}}
}

// Step is what a newcomer has yet to do.
type Step string

// The steps, in order.
const (
	Vend Step = "vend"
	Send Step = "send"
	Work Step = "work"
)

// Overview is one owner's state of affairs.
type Overview struct {
	AsOf         time.Time          `json:"as_of" doc:"The server's time, by which to tell ages."`
	NextStep     Step               `json:"next_step,omitempty" enum:"vend,send,work" doc:"Present until a todo has been claimed."`
	Endpoint     string             `json:"endpoint,omitempty" doc:"The slug of the endpoint that next_step is about."`
	SampleTodo   string             `json:"sample_todo,omitempty" doc:"With the step work: the id of a pending todo titled Hello, agent, which is safe to try things on."`
	Attention    []Item             `json:"attention" doc:"The most urgent first."`
	Quiet        []outbox.Quiet     `json:"quiet,omitempty" doc:"The sinks that are in their quiet hours. Left out for a team's member."`
	Agents       []Agent            `json:"agents" doc:"Up to 20 live endpoints, with those that need attention first."`
	MoreAgents   int                `json:"more_agents,omitempty" doc:"How many are left out."`
	Queues       []Queue            `json:"queues" doc:"By name, across endpoints."`
	Costs        []queue.Cost       `json:"costs" doc:"The last 24 hours, for each of those agents that had a run or has a budget."`
	Forges       []forge.HookStatus `json:"forges,omitempty" doc:"The hooks that were made at forges, with what was recovered."`
	Storage      room.Use           `json:"storage"`
	ArrivalsAsOf time.Time          `json:"arrivals_as_of,omitzero" doc:"When arrivals were counted. Absent, as they are, while a very busy day is being counted."`
}

// Queue is one queue, by name across endpoints.
type Queue struct {
	queue.Depth
	Arrivals []int `json:"arrivals,omitempty" doc:"Todos made in each of 24 hours. The last is the hour of arrivals_as_of, so far."`
}

// Get returns the caller's overview.
func (s *Overviews) Get(ctx context.Context, who access.Caller, _ struct{}) (o Overview, err error) {
	o.AsOf = db.Now(s.Clock)
	live, err := s.Endpoints.Outlines(ctx, who.OwnerID())
	if err != nil {
		return o, err
	}
	depths, err := s.Queue.Depths(ctx, who.OwnerID())
	if err != nil {
		return o, err
	}
	if o.NextStep, o.Endpoint, err = s.nextStep(ctx, who, live, depths); err != nil {
		return o, err
	}
	if o.NextStep == Work {
		if o.SampleTodo, err = s.sample(ctx, who); err != nil {
			return o, err
		}
	}
	if o.Attention, err = s.attention(ctx, who, live, depths, o.NextStep != ""); err != nil {
		return o, err
	}
	if who.Manages() {
		if o.Quiet, err = s.Outbox.Quiet(ctx, who.OwnerID()); err != nil {
			return o, err
		}
	}
	if o.Forges, err = s.ForgeHooks.Statuses(ctx, who.OwnerID()); err != nil {
		return o, err
	}
	o.Attention = slices.Insert(o.Attention, 0, forgeTroubles(o.Forges)...)
	if o.Storage, err = s.Room.UseOf(ctx, who.OwnerID()); err != nil {
		return o, err
	}
	o.Attention = slices.Insert(o.Attention, 0, s.lackOfRoom(o.Storage)...)
	if o.Agents, o.Costs, err = s.agents(ctx, who.OwnerID(), live, depths); err != nil {
		return o, err
	}
	o.MoreAgents = len(live) - len(o.Agents)
	day, err := s.lastDay(ctx, who.OwnerID(), depths)
	if err != nil {
		return o, err
	}
	o.Queues, o.ArrivalsAsOf = []Queue{}, day.asOf
	granted := map[string]bool{}
	for _, e := range live {
		for _, name := range e.Queues {
			granted[name] = true
		}
	}
	for _, d := range depths {
		// A queue that nobody drains any more is shown while there is something to see.
		if hours := day.of(d.Queue); granted[d.Queue] || d.Pending.Count+d.Waiting.Count+d.DeadLetters.Count > 0 || len(day.counts[d.Queue]) > 0 {
			o.Queues = append(o.Queues, Queue{d, hours})
		}
		delete(granted, d.Queue)
	}
	for name := range granted {
		o.Queues = append(o.Queues, Queue{queue.Depth{Queue: name}, day.of(name)})
	}
	slices.SortFunc(o.Queues, func(a, b Queue) int { return strings.Compare(a.Queue, b.Queue) })
	return o, nil
}

// sampleTitle is what the board and the CLI call the todo that they have a newcomer send.
const sampleTitle = "Hello, agent"

// sample returns the id of the newest such todo that is pending, or "".
func (s *Overviews) sample(ctx context.Context, who access.Caller) (string, error) {
	found, err := s.Queue.List(ctx, who, queue.ListInput{State: state.Pending.Info().Filter, Search: page.Search{Search: sampleTitle}})
	for _, t := range found.Todos {
		if t.Title == sampleTitle {
			return t.ID, nil
		}
	}
	return "", err
}

// newcomersEndpoints bounds the search for a claim.
const newcomersEndpoints = 10

func (s *Overviews) nextStep(ctx context.Context, who access.Caller, live []endpoint.Endpoint, depths []queue.Depth) (_ Step, slug string, _ error) {
	switch {
	case slices.ContainsFunc(depths, func(d queue.Depth) bool { return d.Worked }):
		return "", "", nil
	case len(live) == 0:
		return Vend, "", nil
	}
	// All that was worked may be pending again.
	for _, e := range live[:min(len(live), newcomersEndpoints)] {
		if claimed, err := s.Queue.LastClaim(ctx, e.ID, e.Queues); err != nil || !claimed.IsZero() {
			return "", "", err
		}
	}
	pending, err := s.Queue.List(ctx, who, queue.ListInput{State: state.Pending.Info().Filter, Request: page.Request{Limit: 1}})
	if err != nil || len(pending.Todos) == 0 {
		return Send, live[len(live)-1].Slug, err
	}
	return Work, pending.Todos[0].Endpoint, nil
}
