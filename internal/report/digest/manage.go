package digest

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/duration"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/schedule"
	"github.com/switchboard/switchboard/internal/platform/seen"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// Input is a digest's settings. What is left out of a change stays as it is.
type Input struct {
	Ref
	Schedule        string   `json:"schedule,omitempty" doc:"When to send it, such as TZ=America/New_York Mon-Fri 09:00,17:00, or five cron fields. Required for a new digest."`
	Queues          []string `json:"queues,omitzero" maxItems:"100" doc:"Only these queues, on any of your endpoints. The default is all."`
	Sinks           []string `json:"sinks,omitzero" maxItems:"10" doc:"The names of the sinks to send it to. The default is all."`
	CairnConnection *string  `json:"cairn_connection,omitempty" nullable:"true" doc:"Publish the report there, and send the sinks its summary and link. Anyone with the link can read it. Empty or null is none."`
	CairnTTL        string   `json:"cairn_ttl,omitempty" doc:"How long Cairn keeps it. The default is 7d, and the most 30d. A bare number is seconds."`
	AgeThreshold    string   `json:"age_threshold,omitempty" doc:"Work that has been pending or claimed for longer needs attention. The default is 1h. A bare number is seconds."`
	SkipWhenQuiet   *bool    `json:"skip_when_quiet,omitempty" doc:"Send nothing if nothing needs attention. The default is true."`
}

// Defaults is what a new digest gets.
var Defaults = Input{CairnTTL: duration.Format(defaultTTL), AgeThreshold: duration.Format(defaultThreshold), SkipWhenQuiet: new(true)}

// Create adds a digest.
func (s *Digests) Create(ctx context.Context, who access.Caller, in Input) (_ Digest, err error) {
	now := db.Now(s.Clock)
	r := row{
		Digest:  Digest{ID: id.New("dg", now), Queues: []string{}, Sinks: []string{}, SkipWhenQuiet: *Defaults.SkipWhenQuiet, CreatedAt: now},
		ownerID: who.OwnerID(), ttl: defaultTTL, threshold: defaultThreshold,
		marks: marks{Deaths: queue.DeathMark{Settled: now.Add(-firstPeriod)}},
	}
	if r.Name, err = endpoint.CleanName("name", in.Name); err != nil {
		return Digest{}, err
	}
	if in.Schedule == "" {
		return Digest{}, fault.Invalid("schedule", `is required; a valid example is "TZ=America/New_York Mon-Fri 09:00,17:00"`)
	}
	err = s.DB.Tx(ctx, func(tx *db.Tx) error {
		if err := owner.MakeRoom(ctx, tx, who.OwnerID(), "digest", r.Name, perOwner); err != nil {
			return err
		}
		return s.apply(ctx, tx, &r, in)
	})
	return s.shown(ctx, r, err)
}

// Change alters a digest. Its next report still covers all since its last.
func (s *Digests) Change(ctx context.Context, who access.Caller, in Input) (Digest, error) {
	var r row
	err := owner.Locked(ctx, s.DB, who.OwnerID(), func(tx *db.Tx) (err error) {
		if r, err = find(ctx, tx, who, in.Ref, ` FOR UPDATE`); err != nil {
			return err
		}
		before, err := view(r, nil)
		if err := cmp.Or(err, seen.Check(ctx, before)); err != nil {
			return err
		}
		return s.apply(ctx, tx, &r, in)
	})
	return s.shown(ctx, r, err)
}

// apply checks the settings and stores the digest. tx has locked its owner,
// so no sink or connection goes meanwhile.
func (s *Digests) apply(ctx context.Context, tx *db.Tx, r *row, in Input) (err error) {
	if in.Schedule != "" {
		times, err := schedule.ParseTimes(in.Schedule)
		if err != nil {
			return fault.Invalid("schedule", "%v", err)
		}
		if times.String() != r.Schedule {
			r.Schedule, r.nextAt = times.String(), times.Next(s.Clock.Now())
		}
	}
	if in.Queues != nil {
		if r.Queues, err = endpoint.CleanNames("queues", in.Queues); err != nil {
			return err
		}
	}
	if in.Sinks != nil {
		if r.Sinks, err = outbox.SinkNames(ctx, tx, r.ownerID, in.Sinks); err != nil {
			return err
		}
	}
	if in.CairnConnection != nil {
		if r.CairnConnection, err = s.cairnName(ctx, tx, r.ownerID, *in.CairnConnection); err != nil {
			return err
		}
	}
	if r.threshold, err = duration.Field("age_threshold", in.AgeThreshold, r.threshold); err != nil {
		return err
	}
	if r.ttl, err = duration.Field("cairn_ttl", in.CairnTTL, r.ttl); err != nil {
		return err
	}
	if r.ttl < time.Second || r.ttl > sink.LongestTTL {
		return fault.Invalid("cairn_ttl", "must be from 1s to 30d, which is the longest that Cairn keeps anything")
	}
	r.SkipWhenQuiet = *cmp.Or(in.SkipWhenQuiet, &r.SkipWhenQuiet)
	tx.Exec(`INSERT INTO digests (id, owner_id, name, schedule, queues, sinks, cairn, cairn_ttl, age_threshold, skip_when_quiet, next_at, marks, created_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
		ON CONFLICT (id) DO UPDATE SET schedule = $4, queues = $5, sinks = $6, cairn = $7, cairn_ttl = $8, age_threshold = $9, skip_when_quiet = $10, next_at = $11`,
		r.ID, r.ownerID, r.Name, r.Schedule, db.JSON(&r.Queues), db.JSON(&r.Sinks), r.CairnConnection, db.JSON(&r.ttl), db.JSON(&r.threshold),
		r.SkipWhenQuiet, r.nextAt, db.JSON(&r.marks), r.CreatedAt)
	return nil
}

func (s *Digests) cairnName(ctx context.Context, tx *db.Tx, ownerID, nameOrID string) (string, error) {
	if nameOrID == "" {
		return "", nil
	}
	c, err := s.Connections.Open(ctx, tx, ownerID, nameOrID)
	switch {
	case fault.Is(err, fault.NotFound):
		err = fault.InField(fault.NotFound, "cairn_connection", "no such connection")
	case err == nil && c.Service != &sink.Cairn:
		err = fault.Invalid("cairn_connection", "the connection %s is of the kind %s, not cairn", c.Name, c.Kind)
	}
	return c.Name, err
}

// Get returns one digest.
func (s *Digests) Get(ctx context.Context, who access.Caller, in Ref) (Digest, error) {
	r, err := find(ctx, s.DB, who, in, "")
	return s.shown(ctx, r, err)
}

// List is all of an owner's digests.
type List struct {
	Digests []Digest `json:"digests"`
}

// List returns the owner's digests by name.
func (s *Digests) List(ctx context.Context, who access.Caller, _ struct{}) (List, error) {
	rows, err := owned(ctx, s.DB, who.OwnerID())
	list := List{make([]Digest, len(rows))}
	for i := 0; err == nil && i < len(rows); i++ {
		list.Digests[i], err = s.shown(ctx, rows[i], nil)
	}
	return list, err
}

// Delete removes a digest. A report that is in the outbox is still sent.
func (s *Digests) Delete(ctx context.Context, who access.Caller, in Ref) error {
	r, err := find(ctx, s.DB, who, in, "")
	if err == nil {
		_, err = s.DB.Exec(ctx, `DELETE FROM digests WHERE id = $1`, r.ID)
	}
	return err
}

// Preview is a report that was not sent.
type Preview struct {
	Text     string `json:"text" doc:"What a sink gets if there is no Cairn link, before it is cut to the sink's size."`
	Markdown string `json:"markdown" doc:"What Cairn gets."`
	Quiet    bool   `json:"quiet" doc:"Nothing needs attention, and every section was measured."`
}

// Preview builds the report that would be sent now, and changes nothing.
func (s *Digests) Preview(ctx context.Context, who access.Caller, in Ref) (Preview, error) {
	r, err := find(ctx, s.DB, who, in, "")
	if err != nil {
		return Preview{}, err
	}
	rep, err := s.build(ctx, r)
	if err != nil {
		return Preview{}, err
	}
	return Preview{rep.message("").Text(math.MaxInt32), rep.markdown(), rep.quiet()}, nil
}

// DeleteAll removes a team's digests with the team.
func DeleteAll(_ context.Context, tx *db.Tx, ownerID string) error {
	tx.Exec(`DELETE FROM digests WHERE owner_id = $1`, ownerID)
	return nil
}
