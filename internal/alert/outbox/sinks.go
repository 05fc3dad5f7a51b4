package outbox

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/alert/connection"
	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/seen"
	"github.com/switchboard/switchboard/internal/platform/text"
)

const sinksPerOwner = 10

// Sink is a place where a person is alerted. Sinks belong to an owner and not to
// an endpoint, so an agent that is granted the verbs reaches all of its owner's.
type Sink struct {
	ID            string         `json:"id"`
	Name          string         `json:"name"`
	Kind          string         `json:"kind"`
	Connection    string         `json:"connection" doc:"The connection's name."`
	Options       sink.Options   `json:"options" doc:"Without config_key."`
	HasConfigKey  bool           `json:"has_config_key,omitempty"`
	Enabled       bool           `json:"enabled"`
	Budget        Budget         `json:"budget"`
	QuietHours    string         `json:"quiet_hours,omitempty"`
	QuietExcept   sink.Severity  `json:"quiet_except,omitempty"`
	QuietUntil    time.Time      `json:"quiet_until,omitzero" doc:"Present while its quiet hours last."`
	Subscriptions []Subscription `json:"subscriptions"`
	LastSentAt    time.Time      `json:"last_sent_at,omitzero"`
	LastError     string         `json:"last_error,omitempty" doc:"The class of the last call's failure, if it failed. A test counts."`
	CreatedAt     time.Time      `json:"created_at"`

	ownerID, connectionID string
	sealedKey             []byte
	// failures counts calls in a row that failed in a way that may pass.
	failures int
	// failing is set from when the other sinks are alerted to it until it has recovered.
	failing bool
	// busyUntil is the end of a sender's lease, or of a rest after such a failure.
	busyUntil time.Time
}

const selectSinks = `SELECT s.id, s.name, c.kind, c.name, s.options, s.config_key IS NOT NULL, s.enabled, s.per_hour, s.per_minute,
	s.quiet_hours, s.quiet_except,
	s.last_sent_at, s.last_error, s.created_at, s.owner_id, s.connection_id, s.config_key, s.failures, s.failing, s.busy_until
	FROM sinks s JOIN connections c ON c.id = s.connection_id `

func (s *Sink) fields() []any {
	return []any{&s.ID, &s.Name, &s.Kind, &s.Connection, db.JSON(&s.Options), &s.HasConfigKey, &s.Enabled, &s.Budget.PerHour, &s.Budget.PerMinute,
		&s.QuietHours, &s.QuietExcept,
		&s.LastSentAt, &s.LastError, &s.CreatedAt, &s.ownerID, &s.connectionID, &s.sealedKey, &s.failures, &s.failing, &s.busyUntil}
}

func sinksOf(ctx context.Context, q db.Querier, ownerID string) ([]Sink, error) {
	return db.All(ctx, q, (*Sink).fields, selectSinks+`WHERE s.owner_id = $1 ORDER BY s.name`, ownerID)
}

// withSink runs fn on one of the caller's sinks, with that owner's settings locked.
func (n *Outbox) withSink(ctx context.Context, who access.Caller, nameOrID string, fn func(*db.Tx, *Sink) error) error {
	return owner.Locked(ctx, n.DB, who.OwnerID(), func(tx *db.Tx) error {
		s, err := findSink(ctx, tx, who.OwnerID(), nameOrID)
		if err != nil {
			return err
		}
		if err := seen.Check(ctx, s); err != nil {
			return err
		}
		return fn(tx, &s)
	})
}

func findSink(ctx context.Context, q db.Querier, ownerID, nameOrID string) (Sink, error) {
	s, err := db.One(ctx, q, (*Sink).fields, selectSinks+`WHERE s.owner_id = $1 AND $2 IN (s.id, s.name)`, ownerID, strings.ToLower(nameOrID))
	if err != nil {
		return s, db.Or(err, fault.Missing("sink"))
	}
	s.Subscriptions, err = subscriptionsOf(ctx, q, s.ID)
	return s, err
}

// target is all that it takes to call a sink.
type target struct {
	connection.Opened
	options sink.Options
}

// open looks the connection up under the sink's owner, so that no row can make a
// sink use somebody else's connection.
func (n *Outbox) open(ctx context.Context, q db.Querier, s *Sink) (t target, err error) {
	t.options = s.Options
	t.Opened, err = n.Connections.Open(ctx, q, s.ownerID, s.connectionID)
	if err == nil && s.HasConfigKey {
		t.options.ConfigKey, err = n.ConfigKey(s)
	}
	return t, err
}

// Ref picks a sink.
type Ref struct {
	Name string `json:"name" doc:"The sink's name or id."`
}

// SinkInput is a sink's settings. What is left out of a change stays as it is.
type SinkInput struct {
	Ref
	Kind        string        `json:"kind,omitempty" doc:"gotify, apprise or ntfy. It must be the connection's."`
	Connection  string        `json:"connection,omitempty" doc:"The connection's name. Required for a new sink."`
	Options     *sink.Options `json:"options,omitempty" doc:"Replaces them all, but config_key stays while the connection does."`
	Enabled     *bool         `json:"enabled,omitempty" doc:"A disabled sink takes in nothing, and keeps what it has not sent."`
	Budget      *Budget       `json:"budget,omitempty" doc:"Within the operator's ceiling. The last third is kept for high severity."`
	QuietHours  *string       `json:"quiet_hours,omitempty" nullable:"true" doc:"When its messages are held, such as TZ=Europe/Berlin 22:00-07:00. One message then counts them all. Empty or null is never, as for a new sink."`
	QuietExcept *string       `json:"quiet_except,omitempty" nullable:"true" doc:"low, normal or high: that severity and above is sent in quiet hours too. Empty or null holds everything, as for a new sink."`
}

// Change alters a sink. Whatever it was waiting for, it is tried at once.
func (n *Outbox) Change(ctx context.Context, who access.Caller, in SinkInput) (changed Sink, err error) {
	err = n.withSink(ctx, who, in.Name, func(tx *db.Tx, s *Sink) error {
		if err := n.apply(ctx, tx, s, in); err != nil {
			return err
		}
		changed = *s
		return n.resume(ctx, tx, s, withMissed)
	})
	return changed, err
}

// Set changes the sink with the name, or creates it.
func (n *Outbox) Set(ctx context.Context, who access.Caller, in SinkInput) (Sink, error) {
	// An id that is unknown, or somebody else's, must not become a name.
	_, isID := id.Time(in.Name)
	if _, err := findSink(ctx, n.DB, who.OwnerID(), in.Name); fault.Is(err, fault.NotFound) && !isID {
		// A conflict means that another call has just made it.
		if s, err := n.Create(ctx, who, CreateInput{SinkInput: in}); !fault.Is(err, fault.Conflict) {
			return s.Sink, err
		}
	}
	return n.Change(ctx, who, in)
}

// Sealed is what a new encryption key must seal again.
var Sealed = []secret.Column{{Table: "sinks", Name: "config_key"}}

// apply checks the settings and stores the sink.
func (n *Outbox) apply(ctx context.Context, tx *db.Tx, s *Sink, in SinkInput) error {
	c, err := n.Connections.Open(ctx, tx, s.ownerID, cmp.Or(in.Connection, s.connectionID))
	if err != nil {
		return err
	}
	if in.Kind != "" && !strings.EqualFold(in.Kind, c.Kind) {
		return fault.Invalid("kind", "the connection %s is of the kind %s", c.Name, c.Kind)
	}
	options := *cmp.Or(in.Options, &s.Options)
	// The key does not follow the sink to another server, where it could be read.
	if options.ConfigKey == "" && s.HasConfigKey && c.ID == s.connectionID {
		if options.ConfigKey, err = n.ConfigKey(s); err != nil {
			return err
		}
	}
	if err := c.Service.CheckOptions(c.Account, options); err != nil {
		return err
	}
	s.sealedKey, s.HasConfigKey = nil, options.ConfigKey != ""
	if s.HasConfigKey {
		n.Box.RequireCurrentKey(tx)
		s.sealedKey, options.ConfigKey = n.Box.Seal(s.ID, options.ConfigKey), ""
	}
	s.Kind, s.Connection, s.connectionID, s.Options = c.Kind, c.Name, c.ID, options
	s.Enabled = *cmp.Or(in.Enabled, &s.Enabled)
	if b := in.Budget; b != nil {
		if max(b.PerHour, b.PerMinute) > n.MaxPerHour {
			return fault.InField(fault.CeilingExceeded, "budget", "may be at most %d; the operator can raise SWITCHBOARD_SINK_MAX_PER_HOUR", n.MaxPerHour)
		}
		s.Budget = Budget{cmp.Or(b.PerHour, s.Budget.PerHour), cmp.Or(b.PerMinute, s.Budget.PerMinute)}
	}
	now := db.Now(n.Clock)
	if err := s.setQuiet(in, now); err != nil {
		return err
	}
	_, s.QuietUntil = s.quietAt(now)
	tx.Exec(`INSERT INTO sinks (id, owner_id, name, connection_id, options, config_key, enabled, per_hour, per_minute, created_at, quiet_hours, quiet_except)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
		ON CONFLICT (id) DO UPDATE SET connection_id = $4, options = $5, config_key = $6, enabled = $7, per_hour = $8, per_minute = $9,
			quiet_hours = $11, quiet_except = $12`,
		s.ID, s.ownerID, s.Name, c.ID, db.JSON(&s.Options), s.sealedKey, s.Enabled, s.Budget.PerHour, s.Budget.PerMinute, s.CreatedAt, s.QuietHours, string(s.QuietExcept))
	return nil
}

// SinkList is all of an owner's sinks.
type SinkList struct {
	Sinks []Sink `json:"sinks"`
}

// List returns the owner's sinks by name.
func (n *Outbox) List(ctx context.Context, who access.Caller, _ struct{}) (SinkList, error) {
	sinks, err := sinksOf(ctx, n.DB, who.OwnerID())
	for i := 0; err == nil && i < len(sinks); i++ {
		_, sinks[i].QuietUntil = sinks[i].quietAt(n.Clock.Now())
		if sinks[i].Subscriptions, err = subscriptionsOf(ctx, n.DB, sinks[i].ID); err == nil {
			err = n.name(ctx, sinks[i].Subscriptions)
		}
	}
	return SinkList{sinks}, err
}

// Delete removes a sink, with what it has not sent. Its connection stays.
func (n *Outbox) Delete(ctx context.Context, who access.Caller, in Ref) error {
	// Its notifications may be many. They are out of sight at once, and Prune removes them.
	return n.withSink(ctx, who, in.Name, func(tx *db.Tx, s *Sink) error {
		for _, uses := range n.Users {
			user, err := uses(ctx, tx, who.OwnerID(), s.Name)
			if err != nil {
				return err
			} else if user != "" {
				return fault.New(fault.Conflict, "the sink is named by %s; change that first, or disable the sink", user)
			}
		}
		tx.Exec(`DELETE FROM sinks WHERE id = $1`, s.ID)
		return nil
	})
}

// User names something that needs one of an owner's sinks, or returns "".
type User func(ctx context.Context, tx *db.Tx, ownerID, sink string) (string, error)

// SinkNames returns the names of some of an owner's sinks, given by name or id, each once.
func SinkNames(ctx context.Context, q db.Querier, ownerID string, namesOrIDs []string) ([]string, error) {
	names := []string{}
	for _, given := range namesOrIDs {
		s, err := findSink(ctx, q, ownerID, given)
		if fault.Is(err, fault.NotFound) {
			return nil, fault.InField(fault.NotFound, "sinks", "no such sink")
		} else if err != nil {
			return nil, err
		}
		if !slices.Contains(names, s.Name) {
			names = append(names, s.Name)
		}
	}
	return names, nil
}

// EnabledSinks returns the names of those of an owner's sinks that take messages.
func EnabledSinks(ctx context.Context, q db.Querier, ownerID string) ([]string, error) {
	return db.Values[string](ctx, q, `SELECT name FROM sinks WHERE owner_id = $1 AND enabled ORDER BY name`, ownerID)
}

// LockSink reports whether the owner has the sink, and keeps it until q ends.
func LockSink(ctx context.Context, q db.Querier, ownerID, name string) (bool, error) {
	_, err := db.Value[string](ctx, q, `SELECT id FROM sinks WHERE owner_id = $1 AND name = $2 FOR SHARE`, ownerID, name)
	return err == nil, db.Or(err, nil)
}

// UsesConnection names a sink that needs the connection, or returns "".
func UsesConnection(ctx context.Context, tx *db.Tx, _ string, c connection.Connection) (string, error) {
	name, err := db.Value[string](ctx, tx, `SELECT name FROM sinks WHERE connection_id = $1 LIMIT 1`, c.ID)
	return text.Prefixed("the sink ", name), db.Or(err, nil)
}

// DeleteAll removes a team's sinks with the team.
func DeleteAll(_ context.Context, tx *db.Tx, ownerID string) error {
	tx.Exec(`DELETE FROM sinks WHERE owner_id = $1`, ownerID)
	return nil
}
