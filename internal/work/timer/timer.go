// Package timer keeps schedules, each of which adds a todo to an endpoint at set times.
package timer

import (
	"context"
	"encoding/json"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/schedule"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/work/intake"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// Config is what Schedules is made of.
type Config struct {
	DB        *db.DB
	Clock     clockwork.Clock
	Metrics   prometheus.Registerer
	Endpoints *endpoint.Endpoints
	Queue     *queue.Queue
	Intake    *intake.Intake
}

// Schedules is the schedules of one instance.
type Schedules struct {
	Config
	added, failed prometheus.Counter
}

// New returns the schedules stored in c.DB. Call Sweep regularly.
func New(c Config) *Schedules {
	runs := promauto.With(c.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "switchboard_schedule_runs_total", Help: "Tries to add a schedule's todo, by how they went.",
	}, []string{"outcome"})
	return &Schedules{Config: c, added: runs.WithLabelValues("added"), failed: runs.WithLabelValues("failed")}
}

// Schedule adds a todo at set times.
type Schedule struct {
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Schedule  string          `json:"schedule"`
	Title     string          `json:"title"`
	Queue     string          `json:"queue"`
	Priority  wire.Priority   `json:"priority"`
	Subject   string          `json:"subject" doc:"That of its todos."`
	NextRuns  []time.Time     `json:"next_runs" doc:"The next three."`
	LastRun   Run             `json:"last_run,omitzero"`
	CreatedAt time.Time       `json:"created_at"`
	Payload   json.RawMessage `json:"payload,omitempty"`
}

// Run is a todo that a schedule added.
type Run struct {
	At     time.Time `json:"at"`
	TodoID string    `json:"todo_id" doc:"It may have been pruned since."`
}

// row is a stored schedule.
type row struct {
	Schedule
	payload string
	nextAt  time.Time
}

const selectSchedules = `SELECT id, name, schedule, title, queue, payload, priority, next_at, last_at, last_todo, created_at FROM schedules `

func (r *row) fields() []any {
	return []any{&r.ID, &r.Name, &r.Schedule.Schedule, &r.Title, &r.Queue, &r.payload, (*string)(&r.Priority),
		&r.nextAt, &r.LastRun.At, &r.LastRun.TodoID, &r.CreatedAt}
}

func (r *row) subject() string { return "schedule:" + r.Name }

func (r *row) times() (*schedule.Times, error) { return schedule.ParseTimes(r.Schedule.Schedule) }

// view gives only the next time of a line that no longer parses, so that its owner can still see it and change it.
func (r *row) view() Schedule {
	s := r.Schedule
	s.Subject, s.Payload, s.NextRuns = r.subject(), json.RawMessage(r.payload), []time.Time{r.nextAt}
	if times, err := r.times(); err == nil {
		s.NextRuns = times.Upcoming(r.nextAt)
	}
	return s
}

// UsesQueue names a schedule that needs the queue, or returns "".
func UsesQueue(ctx context.Context, tx *db.Tx, endpointID, queue string) (string, error) {
	name, err := db.Value[string](ctx, tx, `SELECT name FROM schedules WHERE endpoint_id = $1 AND queue = $2 ORDER BY name LIMIT 1`, endpointID, queue)
	if err != nil {
		return "", db.Or(err, nil)
	}
	return "the schedule " + name + "; change its queue or delete it first", nil
}

// EndpointRevoked deletes the endpoint's schedules.
func EndpointRevoked(tx *db.Tx, endpointID string) {
	tx.Exec(`DELETE FROM schedules WHERE endpoint_id = $1`, endpointID)
}
