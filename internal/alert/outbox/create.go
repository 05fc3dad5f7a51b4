package outbox

import (
	"context"
	"errors"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/alert/connection"
	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
)

// CreateInput describes a new sink.
type CreateInput struct {
	SinkInput
	Subscriptions []Filter `json:"subscriptions,omitzero" maxItems:"20" doc:"The default is one that takes every event."`
	AccountKey    string   `json:"account_key,omitempty" doc:"In place of connection: the base URL of a server of this kind. A connection to it is made, and named after the sink."`
	Secret        string   `json:"secret,omitempty" doc:"That connection's secret."`
	Login         string   `json:"login,omitempty" doc:"That connection's login."`
	Test          bool     `json:"test,omitempty" doc:"Send a test message first, and keep nothing unless it arrives."`
}

// Defaults is what a new sink gets.
func (n *Outbox) Defaults() CreateInput {
	budget := Budget{min(defaultBudget.PerHour, n.MaxPerHour), min(defaultBudget.PerMinute, n.MaxPerHour)}
	return CreateInput{SinkInput: SinkInput{Enabled: new(true), Budget: &budget}, Subscriptions: []Filter{{MinSeverity: sink.Low}}}
}

// Created is a new sink.
type Created struct {
	Sink
	Test *Trial `json:"test,omitempty" doc:"The test that it passed, if one was asked for."`
}

// Create adds a sink, and perhaps its connection. It keeps both or neither.
func (n *Outbox) Create(ctx context.Context, who access.Caller, in CreateInput) (out Created, err error) {
	d, err := n.draft(ctx, who, in)
	if err != nil {
		return out, err
	}
	if in.Test {
		if out.Test, err = n.rehearse(ctx, d); err != nil {
			return out, err
		}
	}
	err = n.DB.Tx(ctx, func(tx *db.Tx) (err error) {
		out.Sink, err = n.store(ctx, tx, d)
		if err != nil || !in.Test {
			return err
		}
		testsOf(d.testedAs()).forget(tx)
		return n.chargeTest(ctx, tx, out.ID)
	})
	return out, err
}

// draft is a new sink, checked as far as that needs no transaction.
type draft struct {
	in   CreateInput
	sink Sink
	// connection is nil if the sink goes on one that exists.
	connection *connection.Opened
}

// testedAs counts a draft's tests until one passes, since a failure leaves no id.
func (d draft) testedAs() string { return d.sink.ownerID + " " + d.sink.Name }

func (n *Outbox) draft(ctx context.Context, who access.Caller, in CreateInput) (d draft, err error) {
	start := n.Defaults()
	if in.Subscriptions == nil {
		in.Subscriptions = start.Subscriptions
	}
	if err := n.clean(ctx, who, in.Subscriptions); err != nil {
		return d, err
	}
	now := db.Now(n.Clock)
	d = draft{in: in, sink: Sink{ID: id.New("sk", now), ownerID: who.OwnerID(), Enabled: *start.Enabled, Budget: *start.Budget, CreatedAt: now}}
	if d.sink.Name, err = endpoint.CleanName("name", in.Name); err != nil {
		return d, err
	}
	switch {
	case in.Connection == "" && in.AccountKey == "":
		return d, fault.Invalid("connection", "is required for a new sink")
	case in.Connection == "":
		c, err := n.Connections.Draft(ctx, connection.CreateInput{Name: in.Name, Kind: in.Kind, AccountKey: in.AccountKey, Secret: in.Secret, Login: in.Login})
		d.connection = &c
		return d, err
	case in.AccountKey != "" || in.Secret != "" || in.Login != "":
		return d, fault.Invalid("connection", "has its own URL and secret; give either it, or account_key and secret")
	}
	return d, nil
}

func (n *Outbox) store(ctx context.Context, tx *db.Tx, d draft) (s Sink, err error) {
	s = d.sink
	if err := owner.MakeRoom(ctx, tx, s.ownerID, "sink", s.Name, sinksPerOwner); err != nil {
		return s, err
	}
	if d.connection != nil {
		if d.in.Connection, err = n.Connections.Provide(ctx, tx, s.ownerID, *d.connection); err != nil {
			return s, err
		}
	}
	if err := n.apply(ctx, tx, &s, d.in.SinkInput); err != nil {
		return s, err
	}
	s.Subscriptions = n.subscribe(tx, s.ID, d.in.Subscriptions...)
	return s, nil
}

var errRehearsed = errors.New("the transaction was only a rehearsal")

// rehearse tests a sink that is not stored, so that neither a failure nor a crash
// leaves anything to undo. It stores it first and rolls that back, so that a sink
// that would be refused sends nothing.
func (n *Outbox) rehearse(ctx context.Context, d draft) (*Trial, error) {
	var t target
	err := n.DB.Tx(ctx, func(tx *db.Tx) error {
		s, err := n.store(ctx, tx, d)
		if err != nil {
			return err
		}
		if t, err = n.open(ctx, tx, &s); err != nil {
			return err
		}
		return errRehearsed
	})
	if !errors.Is(err, errRehearsed) {
		return nil, err
	}
	if err := n.DB.Tx(ctx, func(tx *db.Tx) error { return n.chargeTest(ctx, tx, d.testedAs()) }); err != nil {
		return nil, err
	}
	trial := n.sendTest(ctx, t, d.sink.Name)
	if trial.OK {
		return &trial, nil
	}
	if d.connection != nil {
		trial.Detail = withoutRotation.Replace(trial.Detail)
	}
	return nil, &fault.Error{Code: fault.InvalidArgument, Field: "test", Message: "the test failed (" + trial.Error + "): " + trial.Detail}
}
