// Package outbox alerts people to events, through their sinks.
//
// An event is written to the outbox in the transaction that causes it, one row
// per sink that subscribes, so neither can happen without the other. A sender
// takes a sink under a short lease and calls it outside any transaction.
// Delivery is at least once.
package outbox

import (
	"log/slog"
	"strconv"

	"github.com/jonboulle/clockwork"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/alert/connection"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/limit"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

// Config is what an Outbox is made of.
type Config struct {
	DB          *db.DB
	Clock       clockwork.Clock
	Log         *slog.Logger
	Metrics     prometheus.Registerer
	Box         *secret.Box
	Client      *egress.Client
	Connections *connection.Connections
	Endpoints   *endpoint.Endpoints
	Webhooks    *webhook.Webhooks
	History     *event.History
	BaseURL     string
	// MaxPerHour is the most that an owner may raise a sink's budget to.
	MaxPerHour int
	// Users are asked before a sink is deleted.
	Users []User
}

// Outbox is the sinks and the outbox of one instance.
type Outbox struct {
	Config
	order   id.Sequence
	kicked  chan struct{}
	metrics metrics
	// resuming is held for a sink while its rows are made due in batches, so that one message counts them all.
	resuming limit.Turns
}

// New returns the sinks stored in c.DB. Nothing is sent until StartSender is called.
func New(c Config) *Outbox {
	return &Outbox{Config: c, kicked: make(chan struct{}, 1), metrics: newMetrics(c.Metrics, c.DB)}
}

// Raise writes e to the outbox as part of tx. Once that has committed, the
// result's Changed is the number of sinks that will be alerted.
func (n *Outbox) Raise(tx *db.Tx, e Event) *db.Stmt {
	stmt := n.Statement(e)
	tx.Add(stmt)
	tx.AfterCommit(func() { n.Raised(e, stmt) })
	return stmt
}

// Raised sends what stmt wrote for e, without waiting for the next sweep. Call
// it once stmt has committed.
func (n *Outbox) Raised(e Event, stmt *db.Stmt) {
	if stmt.Changed > 0 && e.wait == 0 {
		n.kick()
	}
}

// listed is SQL for whether a subscription's JSON list is empty or has the value.
func listed(list, value string) string {
	members := `(SELECT json_array_elements_text(` + list + `::json))`
	return `(NOT EXISTS ` + members + ` OR ` + value + ` IN ` + members + `)`
}

// subscribed is true of a subscription of the sink s that wants the event.
var subscribed = `SELECT 1 FROM subscriptions WHERE sink_id = s.id AND min_severity <= e.severity
	AND (` + listed("event_types", "e.type") + ` OR ` + listed("event_types", "e.also") + `)
	AND ` + listed("queues", "e.queue") + ` AND ` + listed("endpoint_ids", "e.endpoint_id") + ` AND ` + listed("webhook_ids", "e.webhook_id")

// Subscriptions are matched in SQL, so that raising needs no read and can ride
// in a group commit. A row's id is a fresh one that ends like its sink's.
var raiseSQL = `INSERT INTO notifications
	(id, sink_id, type, severity, dedup_key, fold_key, subject, excerpt, created_at, last_event_at, due_at, about_id)
	SELECT substr($1, 1, 19) || substr(s.id, 20), s.id, e.type, e.severity, $2, $3, $4,
		EXISTS (` + subscribed + ` AND include_excerpt), $5, $5, $6, $18
	FROM sinks s, (SELECT CAST($7 AS TEXT) AS type, CAST($8 AS TEXT) AS also, CAST($9 AS INTEGER) AS severity,
		CAST($10 AS TEXT) AS queue, CAST($11 AS TEXT) AS endpoint_id,
		COALESCE((SELECT origin_id FROM events WHERE id = $12), (SELECT id FROM webhooks WHERE id = $18), '') AS webhook_id) AS e
	WHERE s.owner_id = $13 AND s.enabled AND s.id <> $18 AND (s.name = $17 OR $17 = '' AND EXISTS (` + subscribed + `))
		AND (e.type NOT IN ('` + string(TypeQuarantined) + `', '` + string(TypeRuleNotify) + `') OR e.webhook_id <> '')
		AND NOT EXISTS (SELECT 1 FROM notifications WHERE sink_id = s.id AND dedup_key = $15 AND created_at >= $14)
	ORDER BY s.id
	ON CONFLICT (sink_id, fold_key) WHERE fold_key IS NOT NULL DO UPDATE
	SET count = notifications.count + 1, last_event_at = excluded.last_event_at,
		due_at = CASE WHEN $16 AND excluded.due_at > notifications.due_at THEN excluded.due_at ELSE notifications.due_at END
	WHERE notifications.fold_key = notifications.dedup_key`

// Statement is Raise for a db.Write. The statement about a delivery writes
// nothing unless an earlier one stored that delivery, so a repeat is not counted.
func (n *Outbox) Statement(e Event) *db.Stmt {
	now := db.Now(n.Clock)
	// Whoever asks for dead letters gets those of relays too, and hears of one that is done after all.
	also := e.kind
	if e.kind == TypeRelayExhausted || e.kind == TypeRecovered {
		also = TypeDeadLettered
	}
	// A condition's row keeps a fold key of its own for good, so that replicas
	// which notice it together write one row between them.
	foldKey, onceKey := e.key, ""
	if !e.since.IsZero() {
		foldKey, onceKey = e.key+" "+strconv.FormatInt(e.since.UnixMicro(), 10), e.key
	}
	return db.Statement(raiseSQL, id.New("nt", n.order.Next(now)), e.key, foldKey, db.JSON(&e.subject), now, now.Add(e.wait),
		string(e.kind), string(also), e.severity.Rank(), e.Queue, e.EndpointID, e.EventID, e.OwnerID, e.since, onceKey, e.sliding, e.sink, e.about,
	).Contending([]byte(e.key))
}

// kick has this replica's sender look at once.
func (n *Outbox) kick() {
	n.metrics.busy.Inc()
	select {
	case n.kicked <- struct{}{}:
	default:
		n.metrics.busy.Dec()
	}
}
