package outbox

import (
	"context"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/alert/connection"
	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
)

// Trial is how a test went. A failed test is still an answer, and not an error.
type Trial struct {
	OK     bool   `json:"ok"`
	Error  string `json:"error,omitempty" doc:"The class of the failure, never the service's text."`
	Detail string `json:"detail,omitempty" doc:"What to do about it."`
}

// withoutRotation words a failure's advice for a connection that was not kept.
var withoutRotation = strings.NewReplacer("rotate the connection with", "use", "rotate the connection", "check it", "rotate in", "use")

// Test sends a message at once, outside the outbox and the budget.
func (n *Outbox) Test(ctx context.Context, who access.Caller, in Ref) (Trial, error) {
	var (
		tested *Sink
		t      target
	)
	err := n.withSink(ctx, who, in.Name, func(tx *db.Tx, s *Sink) (err error) {
		tested = s
		if t, err = n.open(ctx, tx, s); err != nil {
			return err
		}
		return n.chargeTest(ctx, tx, s.ID)
	})
	if err != nil {
		return Trial{}, err
	}
	trial := n.sendTest(ctx, t, tested.Name)
	if err := ctx.Err(); err != nil { // which says nothing of the sink
		return Trial{}, err
	}
	return trial, n.DB.Tx(ctx, func(tx *db.Tx) error {
		if !trial.OK {
			tx.Exec(`UPDATE sinks SET last_error = $2 WHERE id = $1`, tested.ID, trial.Error)
			return nil
		}
		// The service is back, so what waits for it need not sit out a rest.
		tx.Exec(`UPDATE sinks SET last_error = '' WHERE id = $1`, tested.ID)
		return n.resume(ctx, tx, tested, withMissed)
	})
}

func (n *Outbox) sendTest(ctx context.Context, t target, sinkName string) Trial {
	return trialOf(n.send(ctx, t, sink.Message{
		Title: "Test · " + sinkName, Severity: sink.Normal,
		Body: "Switchboard can reach you here.\nFrom: " + n.BaseURL,
	}))
}

// TestConnection checks a connection's server and secret, and alerts nobody.
func (n *Outbox) TestConnection(ctx context.Context, who access.Caller, in connection.Ref) (Trial, error) {
	var c connection.Opened
	err := owner.Locked(ctx, n.DB, who.OwnerID(), func(tx *db.Tx) (err error) {
		if c, err = n.Connections.Open(ctx, tx, who.OwnerID(), in.Name); err != nil {
			return err
		}
		return n.chargeTest(ctx, tx, c.ID)
	})
	if err != nil {
		return Trial{}, err
	}
	return trialOf(n.timed(ctx, func(ctx context.Context) sink.Result { return c.Service.Probe(ctx, n.Client, c.Account) })), nil
}

func trialOf(r sink.Result) Trial { return Trial{r.Outcome == sink.Sent, r.Class, r.Advice} }

func testsOf(subjectID string) sendLog { return sendLog("test " + subjectID) }

func (n *Outbox) chargeTest(ctx context.Context, tx *db.Tx, subjectID string) error {
	tests, now := testsOf(subjectID), db.Now(n.Clock)
	sent, err := tests.recent(ctx, tx, now)
	if err != nil {
		return err
	}
	if wait := testBudget.opensAt(sent, now).Sub(now); wait > 0 {
		refusal := fault.New(fault.RateLimited, "at most %d tests a minute; try again in %v", testBudget.PerMinute, wait.Truncate(time.Second)+time.Second)
		refusal.RetryAfter = wait
		return refusal
	}
	tests.record(tx, id.New("sd", now), now)
	return nil
}
