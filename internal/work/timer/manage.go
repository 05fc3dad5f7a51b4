package timer

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/schedule"
	"github.com/switchboard/switchboard/internal/platform/seen"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/work/intake"
)

const (
	perEndpoint = 20
	// maxPayload is small because every run stores a copy, and a list carries them all.
	maxPayload = 64 << 10
)

// Ref picks a schedule.
type Ref struct {
	endpoint.Ref
	Name string `json:"name" doc:"The schedule's name. Its todos have the subject schedule:NAME."`
}

// Input is a schedule's settings. What is left out of a change stays as it is.
type Input struct {
	Ref
	Schedule string          `json:"schedule,omitempty" doc:"Days and times, such as TZ=Europe/Berlin Mon-Fri 09:00, or five cron fields, such as TZ=Europe/Berlin 0 3 * * *. With no TZ= they are in UTC. Required for a new schedule."`
	Title    string          `json:"title,omitempty" doc:"Its todos' title, cut to one line of 200 characters. Required for a new schedule."`
	Queue    string          `json:"queue,omitempty" doc:"A new schedule gets the endpoint's first."`
	Priority wire.Priority   `json:"priority,omitempty" doc:"A new schedule gets normal."`
	Payload  json.RawMessage `json:"payload,omitempty" nullable:"true" doc:"Any JSON, up to 64 KiB. Null is none."`
}

// Defaults is what a new schedule gets, besides its endpoint's first queue.
var Defaults = Input{Priority: "normal"}

// Create adds a schedule to an endpoint.
func (s *Schedules) Create(ctx context.Context, who access.Caller, in Input) (Schedule, error) {
	return s.edit(ctx, who, in, func(tx *db.Tx, e endpoint.Endpoint) (row, error) {
		name, err := endpoint.CleanName("name", in.Name)
		if err != nil {
			return row{}, err
		}
		taken, err := db.Values[string](ctx, tx, `SELECT name FROM schedules WHERE endpoint_id = $1`, e.ID)
		switch {
		case err != nil:
			return row{}, err
		case in.Schedule == "":
			return row{}, fault.Invalid("schedule", `is required; a valid example is "TZ=Europe/Berlin 0 3 * * *"`)
		case slices.Contains(taken, name):
			return row{}, fault.InField(fault.Conflict, "name", "this endpoint has a schedule named %s; change it, or choose another name", name)
		case len(taken) >= perEndpoint:
			return row{}, fault.New(fault.CeilingExceeded, "this endpoint has %d schedules, which is the most; delete one", len(taken))
		}
		now := db.Now(s.Clock)
		return row{Schedule: Schedule{ID: id.New("sch", now), Name: name, Queue: e.Queues[0], Priority: Defaults.Priority, CreatedAt: now}}, nil
	})
}

// Change alters a schedule.
func (s *Schedules) Change(ctx context.Context, who access.Caller, in Input) (Schedule, error) {
	return s.edit(ctx, who, in, func(tx *db.Tx, e endpoint.Endpoint) (row, error) {
		r, err := db.One(ctx, tx, (*row).fields, selectSchedules+`WHERE endpoint_id = $1 AND name = $2 FOR UPDATE`, e.ID, strings.ToLower(in.Name))
		if err != nil {
			return r, db.Or(err, fault.Missing("schedule"))
		}
		return r, seen.Check(ctx, r.view())
	})
}

// edit gives the settings to the row that start returns, and stores it. The
// endpoint is locked, so it keeps its queues and none of its schedules runs meanwhile.
func (s *Schedules) edit(ctx context.Context, who access.Caller, in Input, start func(*db.Tx, endpoint.Endpoint) (row, error)) (Schedule, error) {
	e, err := s.Endpoints.Get(ctx, who, in.Ref.Ref)
	if err != nil {
		return Schedule{}, err
	}
	var r row
	err = s.DB.Tx(ctx, func(tx *db.Tx) error {
		if e, err = s.Endpoints.Lock(ctx, tx, e.ID); err != nil {
			return err
		}
		if r, err = start(tx, e); err != nil {
			return err
		}
		if err := s.apply(&r, e, in); err != nil {
			return err
		}
		tx.Exec(`INSERT INTO schedules (id, endpoint_id, name, schedule, title, queue, payload, priority, next_at, created_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
			ON CONFLICT (id) DO UPDATE SET schedule = $4, title = $5, queue = $6, payload = $7, priority = $8, next_at = $9`,
			r.ID, e.ID, r.Name, r.Schedule.Schedule, r.Title, r.Queue, r.payload, string(r.Priority), r.nextAt, r.CreatedAt)
		return nil
	})
	if err != nil {
		return Schedule{}, err
	}
	return r.view(), nil
}

func (s *Schedules) apply(r *row, e endpoint.Endpoint, in Input) (err error) {
	if in.Schedule != "" {
		times, err := schedule.ParseTimes(in.Schedule)
		if err != nil {
			return fault.Invalid("schedule", "%v", err)
		}
		if times.String() != r.Schedule.Schedule {
			r.Schedule.Schedule, r.nextAt = times.String(), times.NextSince(r.LastRun.At, s.Clock.Now())
		}
	}
	if r.Title, err = intake.CleanTitle(cmp.Or(in.Title, r.Title)); err != nil {
		return err
	}
	if r.Queue, err = e.Queue("queue", cmp.Or(in.Queue, r.Queue)); err != nil {
		return err
	}
	r.Priority = cmp.Or(in.Priority, r.Priority)
	switch {
	case len(in.Payload) > maxPayload:
		return fault.InField(fault.TooLarge, "payload", "a schedule's may be at most %d KiB; give the agent a link to anything larger", maxPayload>>10)
	case string(in.Payload) == "null":
		r.payload = ""
	case in.Payload != nil:
		r.payload = string(in.Payload)
	}
	return nil
}

// List is all of an endpoint's schedules.
type List struct {
	Schedules []Schedule `json:"schedules"`
}

// List returns an endpoint's schedules by name.
func (s *Schedules) List(ctx context.Context, who access.Caller, ref endpoint.Ref) (List, error) {
	e, err := s.Endpoints.Get(ctx, who, ref)
	if err != nil {
		return List{}, err
	}
	rows, err := db.All(ctx, s.DB, (*row).fields, selectSchedules+`WHERE endpoint_id = $1 ORDER BY name`, e.ID)
	list := List{make([]Schedule, len(rows))}
	for i := range rows {
		list.Schedules[i] = rows[i].view()
	}
	return list, err
}

// Delete removes a schedule. Its todos stay.
func (s *Schedules) Delete(ctx context.Context, who access.Caller, in Ref) error {
	e, err := s.Endpoints.Get(ctx, who, in.Ref)
	if err != nil {
		return err
	}
	n, err := s.DB.Exec(ctx, `DELETE FROM schedules WHERE endpoint_id = $1 AND name = $2`, e.ID, strings.ToLower(in.Name))
	if err == nil && n == 0 {
		return fault.Missing("schedule")
	}
	return err
}
