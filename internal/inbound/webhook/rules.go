package webhook

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// Routing is a webhook's rules, and where they can send.
type Routing struct {
	Ref
	routing.Rules
	Version     string           `json:"version" doc:"Changes when the rules, the default action or the params do."`
	TargetQueue string           `json:"target_queue" doc:"Where a delivery goes if no rule takes it and there is no default_action."`
	Targets     []routing.Target `json:"targets" doc:"The webhook's own endpoint, then those that its owner added."`
}

func routingOf(w *Stored, err error) (Routing, error) {
	if err != nil {
		return Routing{}, err
	}
	return Routing{Ref{w.ID}, w.shownRules(), w.rulesVersion(), w.Queue, w.Targets}, nil
}

func (w *Stored) shownRules() routing.Rules {
	return routing.Rules{Rules: []routing.Rule{}}.With(w.rules)
}

// rulesVersion is a hash, since Version also rises with changes that no editor of rules minds.
func (w *Stored) rulesVersion() string {
	encoded, _ := json.Marshal(w.shownRules()) // it was decoded from JSON
	return fmt.Sprintf("%.8x", sha256.Sum256(encoded))
}

// Rules returns a webhook's rules.
func (s *Webhooks) Rules(ctx context.Context, who access.Caller, in Ref) (Routing, error) {
	return routingOf(s.Find(ctx, who, in.WebhookID))
}

// RulesInput is a change to a webhook's rules.
type RulesInput struct {
	Ref
	routing.Rules
}

// SetRulesInput is a change to save.
type SetRulesInput struct {
	RulesInput
	IfVersion string `json:"if_version,omitempty" doc:"The version that list_webhook_rules gave. If the rules have changed since, the answer is a conflict and nothing is saved."`
}

// SetRules takes effect with the next delivery.
func (s *Webhooks) SetRules(ctx context.Context, who access.Caller, in SetRulesInput) (Routing, error) {
	defer s.saving.Enter(who.OwnerID())()
	for {
		seen, err := s.Find(ctx, who, in.WebhookID)
		if err != nil {
			return Routing{}, err
		}
		// The transaction saves only if the webhook is still as seen, so this holds at the commit.
		if in.IfVersion != "" && in.IfVersion != seen.rulesVersion() {
			return Routing{}, fault.New(fault.Conflict, "somebody has saved other rules since these were loaded; keep a copy of yours, and load them again")
		}
		// Compiling stays outside the transaction, which on SQLite holds up every writer.
		proposed, err := s.Propose(ctx, seen, in.Rules)
		if err != nil {
			return Routing{}, err
		}
		w, err := s.edit(ctx, who, in.Ref, func(tx *db.Tx, w *Stored) (err error) {
			if w.Version != seen.Version {
				return errOutdated
			}
			w.rules = proposed.rules
			proposed.Table.Find(func(a routing.Action) bool {
				if a.Notify != "" {
					err = s.checkSink(ctx, tx, w, "notify", a.Notify)
				}
				return err != nil
			})
			return err
		})
		if !errors.Is(err, errOutdated) {
			return routingOf(w, err)
		}
	}
}

var errOutdated = errors.New("the webhook changed while its rules were being checked")

// Propose returns w as it would be after a change to its rules. That can hold
// megabytes, so let an owner have few at a time.
func (s *Webhooks) Propose(ctx context.Context, w *Stored, change routing.Rules) (_ *Stored, err error) {
	proposed := *w
	proposed.Table, err = routing.Check(w.rules, change, routing.Setting{
		Queue: w.Queue, Targets: w.Targets, CheckKind: w.Source.CheckKind, CheckRead: w.Source.CheckRead,
		CheckSink: func(field, name string) error { return s.checkSink(ctx, s.DB, w, field, name) },
		Compile:   func(t *routing.Table) { s.Compile(w.OwnerID, t) },
	})
	if err != nil {
		return nil, err
	}
	proposed.rules = proposed.Table.Rules()
	return &proposed, nil
}

// Compile makes a table or an extractor ready, in its owner's turn. It waits for no evaluation.
func (s *Webhooks) Compile(ownerID string, t interface{ Compile() }) {
	defer s.compiling.Enter(ownerID)()
	t.Compile()
}

func (s *Webhooks) checkSink(ctx context.Context, q db.Querier, w *Stored, field, name string) error {
	found, err := s.LockSink(ctx, q, w.OwnerID, name)
	if err == nil && !found {
		return fault.Invalid(field, "the owner has no sink named %.64q; add one first", name)
	}
	return err
}

// UsesSink names one of the owner's webhooks whose rules name the sink, or "".
func UsesSink(ctx context.Context, tx *db.Tx, ownerID, sink string) (string, error) {
	found, err := load(ctx, tx, `WHERE e.owner_id = $1`, ownerID)
	for _, w := range found {
		if _, tells := w.Table.Find(func(a routing.Action) bool { return a.Notify == sink }); tells {
			return "a rule of the webhook " + w.ID, nil
		}
	}
	return "", err
}

// FirstAbout returns the first event that made a todo about e's subject in the
// queue. If there is none, e becomes that event. Until tx ends, other deliveries
// about the subject wait.
func FirstAbout(ctx context.Context, tx *db.Tx, e *event.Event, queue string) (eventID string, err error) {
	eventID, err = db.Value[string](ctx, tx, `INSERT INTO subjects (webhook_id, queue, subject, event_id)
		SELECT id, $2, $3, $4 FROM webhooks WHERE id = $1
		ON CONFLICT (webhook_id, queue, subject) DO UPDATE SET event_id = subjects.event_id RETURNING event_id`,
		e.OriginID, queue, e.Subject, e.ID)
	return eventID, db.Or(err, fault.Missing("webhook"))
}
