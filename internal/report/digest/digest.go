// Package digest sends scheduled reports of what waits and what went wrong.
//
// A report is queried when it is due, and never counted up beforehand. A section
// whose query fails says so, and covers its gap in the next report.
package digest

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/alert/connection"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/duration"
	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/limit"
	"github.com/switchboard/switchboard/internal/platform/schedule"
	"github.com/switchboard/switchboard/internal/work/doorbell"
	"github.com/switchboard/switchboard/internal/work/hook"
	"github.com/switchboard/switchboard/internal/work/queue"
	"github.com/switchboard/switchboard/internal/work/silence"
)

const (
	perOwner         = 5
	defaultThreshold = time.Hour
	defaultTTL       = 7 * 24 * time.Hour
	// firstPeriod is how far back a new digest looks: the longest gap that a weekly schedule can have.
	firstPeriod = 7 * 24 * time.Hour
)

// Config is what Digests is made of.
type Config struct {
	DB          *db.DB
	Clock       clockwork.Clock
	Log         *slog.Logger
	Metrics     prometheus.Registerer
	Client      *egress.Client
	Endpoints   *endpoint.Endpoints
	Queue       *queue.Queue
	History     *event.History
	Hooks       *hook.Hooks
	Doorbells   *doorbell.Doorbells
	Connections *connection.Connections
	Outbox      *outbox.Outbox
	Silence     *silence.Watch
}

// Digests is the digests of one instance.
type Digests struct {
	Config
	metrics metrics
	// building keeps the reports that are due at nine from taking every reader.
	building limit.Turns

	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
}

// New returns the digests stored in c.DB. Call Sweep regularly, and Close at the end.
func New(c Config) *Digests {
	s := &Digests{Config: c, metrics: newMetrics(c.Metrics), building: limit.Turns{Total: 1}}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// Digest is a scheduled report.
type Digest struct {
	ID              string      `json:"id"`
	Name            string      `json:"name"`
	Schedule        string      `json:"schedule"`
	Queues          []string    `json:"queues" doc:"Empty means all."`
	Sinks           []string    `json:"sinks" doc:"Empty means all."`
	GoesTo          []string    `json:"goes_to" doc:"Those of them that are enabled. If it is empty, no sink is told."`
	CairnConnection string      `json:"cairn_connection,omitempty"`
	CairnTTL        string      `json:"cairn_ttl"`
	AgeThreshold    string      `json:"age_threshold"`
	SkipWhenQuiet   bool        `json:"skip_when_quiet"`
	NextRuns        []time.Time `json:"next_runs" doc:"The next three."`
	LastRun         *Run        `json:"last_run,omitempty"`
	CreatedAt       time.Time   `json:"created_at"`
}

// Run is what became of a scheduled time.
type Run struct {
	At         time.Time `json:"at"`
	Outcome    string    `json:"outcome" enum:"sent,quiet,no_sink" doc:"sent: it is in the outbox, or on Cairn. no_sink: there was nobody to tell, so the next one covers this period too."`
	CairnURL   string    `json:"cairn_url,omitempty"`
	CairnError string    `json:"cairn_error,omitempty" doc:"The class of the failure. The sinks got the full text."`
}

// row is a stored digest.
type row struct {
	Digest
	ownerID        string
	ttl, threshold time.Duration
	nextAt         time.Time
	marks          marks
}

// marks is how far each section that covers a period has been reported.
type marks struct {
	Deaths queue.DeathMark      `json:"deaths"`
	Since  map[string]time.Time `json:"since"`
}

const selectDigests = `SELECT id, name, schedule, queues, sinks, cairn, cairn_ttl, age_threshold, skip_when_quiet,
	last_run, created_at, owner_id, next_at, marks FROM digests `

func (r *row) fields() []any {
	return []any{&r.ID, &r.Name, &r.Schedule, db.JSON(&r.Queues), db.JSON(&r.Sinks), &r.CairnConnection, db.JSON(&r.ttl), db.JSON(&r.threshold),
		&r.SkipWhenQuiet, db.JSON(&r.LastRun), &r.CreatedAt, &r.ownerID, &r.nextAt, db.JSON(&r.marks)}
}

// view takes the results of a call that reads or stores a row.
func view(r row, err error) (Digest, error) {
	if err != nil {
		return Digest{}, err
	}
	times, err := schedule.ParseTimes(r.Schedule)
	if err != nil {
		return Digest{}, err
	}
	d := r.Digest
	d.CairnTTL, d.AgeThreshold = duration.Format(r.ttl), duration.Format(r.threshold)
	d.NextRuns = times.Upcoming(r.nextAt)
	return d, nil
}

// shown is view with where the digest goes now.
func (s *Digests) shown(ctx context.Context, r row, err error) (Digest, error) {
	d, err := view(r, err)
	if err != nil {
		return d, err
	}
	enabled, err := outbox.EnabledSinks(ctx, s.DB, r.ownerID)
	d.GoesTo = slices.DeleteFunc(enabled, func(name string) bool { return len(d.Sinks) > 0 && !slices.Contains(d.Sinks, name) })
	return d, err
}

// Ref picks a digest.
type Ref struct {
	Name string `json:"name" doc:"The digest's name or id."`
}

func find(ctx context.Context, q db.Querier, who access.Caller, ref Ref, lock string) (row, error) {
	r, err := db.One(ctx, q, (*row).fields, selectDigests+`WHERE owner_id = $1 AND $2 IN (id, name)`+lock, who.OwnerID(), strings.ToLower(ref.Name))
	return r, db.Or(err, fault.Missing("digest"))
}

func owned(ctx context.Context, q db.Querier, ownerID string) ([]row, error) {
	return db.All(ctx, q, (*row).fields, selectDigests+`WHERE owner_id = $1 ORDER BY name`, ownerID)
}

// UsesSink names a digest that needs the sink, or returns "".
func UsesSink(ctx context.Context, tx *db.Tx, ownerID, name string) (string, error) {
	return usedBy(ctx, tx, ownerID, func(r row) bool { return slices.Contains(r.Sinks, name) })
}

// UsesConnection names a digest that needs the connection, or returns "".
func UsesConnection(ctx context.Context, tx *db.Tx, ownerID string, c connection.Connection) (string, error) {
	return usedBy(ctx, tx, ownerID, func(r row) bool { return r.CairnConnection == c.Name })
}

func usedBy(ctx context.Context, tx *db.Tx, ownerID string, uses func(row) bool) (string, error) {
	rows, err := owned(ctx, tx, ownerID)
	if i := slices.IndexFunc(rows, uses); i >= 0 {
		return "the digest " + rows[i].Name, nil
	}
	return "", err
}
