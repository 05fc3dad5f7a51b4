package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/db"
	"github.com/switchboard/switchboard/internal/endpoint"
	"github.com/switchboard/switchboard/internal/event"
	"github.com/switchboard/switchboard/internal/fault"
	"github.com/switchboard/switchboard/internal/secret"
	"github.com/switchboard/switchboard/internal/text"
)

const (
	defaultLeaseSeconds = 300
	priorAttempts       = 5
	// relayClaimant marks the attempts of a supervisor that starts an agent for each.
	relayClaimant = "harness/"
	// compared is how many of a queue's oldest pending todos fewest_attempts
	// looks at. No index has them in that order.
	compared = 1000
)

// Terms is how a worker wants to hold a todo.
type Terms struct {
	LeaseTTLSeconds int    `json:"lease_ttl_seconds,omitempty" minimum:"1" maximum:"86400" doc:"How long the todo is yours without a heartbeat. The default is 300."`
	Claimant        string `json:"claimant,omitempty" maxLength:"200" doc:"Who is working, for the attempt's record."`
	RequireFence    bool   `json:"require_fence,omitempty" doc:"Refuse later calls on this attempt that lack its lease_token."`
	Relay           bool   `json:"relay,omitempty" doc:"A supervisor claims, and starts an agent to do the work."`
}

// Work is a todo with its payload.
type Work struct {
	Todo
	event.Payload
}

// Lease comes with every claim.
type Lease struct {
	LeaseToken    string    `json:"lease_token,omitempty" doc:"Pass it to heartbeat, complete, fail and release."`
	PriorAttempts []Attempt `json:"prior_attempts,omitzero" doc:"The last five, oldest first."`
}

// ClaimInput picks a todo to claim.
type ClaimInput struct {
	Ref
	Terms
}

// Claimed is the result of Claim.
type Claimed struct {
	Work
	Lease
}

// Claim leases one pending todo.
func (q *Queue) Claim(ctx context.Context, who endpoint.Caller, in ClaimInput) (Claimed, error) {
	return q.claim(ctx, in.Terms, func(tx *db.Tx) (row, error) {
		r, err := lock(ctx, tx, who, in.ID)
		switch {
		case err != nil:
		case r.state != pending:
			err = fault.New(fault.Conflict, "the todo is %s, and only a pending one can be claimed; claim_next finds one", r.standing())
		case r.revoked:
			err = fault.New(fault.Conflict, "the todo's endpoint is revoked; retry the todo on another")
		}
		return r, err
	})
}

// NextInput asks for the oldest pending todo.
type NextInput struct {
	endpoint.Ref
	Queue          string `json:"queue,omitempty" doc:"Only from this queue. The default is all that are granted."`
	WaitSeconds    int    `json:"wait_seconds,omitempty" minimum:"0" maximum:"55" doc:"If nothing is pending, wait this long for something."`
	OnlyIfIn       bool   `json:"only_if_in,omitempty" doc:"Claim nothing while the endpoint is out."`
	FewestAttempts bool   `json:"fewest_attempts,omitempty" doc:"Take the todo with the fewest attempts, among the 1,000 oldest of each queue."`
	Terms
}

// Next is the result of ClaimNext.
type Next struct {
	Empty bool  `json:"empty" doc:"Nothing was pending, or held says why nothing was claimed."`
	Todo  *Work `json:"todo,omitempty"`
	Hold
	Lease
}

// ClaimNext leases the oldest pending todo, and waits for one if asked to.
func (q *Queue) ClaimNext(ctx context.Context, who endpoint.Caller, in NextInput) (Next, error) {
	next, err := q.claimOrWait(ctx, who, in)
	if errors.Is(ctx.Err(), context.Canceled) && fault.Is(err, fault.Unavailable) {
		return Next{Empty: true}, nil // called off between two looks
	}
	return next, err
}

func (q *Queue) claimOrWait(ctx context.Context, who endpoint.Caller, in NextInput) (Next, error) {
	e, err := q.endpoints.Live(ctx, who, in.Ref)
	if err != nil {
		return Next{}, err
	}
	if in.WaitSeconds == 0 {
		return q.claimNow(ctx, e, in)
	}
	// Join the waiters before the first look, or a todo could slip in between.
	w := q.waiters.join(e.ID, strings.ToLower(in.Queue), in.OnlyIfIn)
	defer q.waiters.leave(w)
	if holdOn(e, in.OnlyIfIn, q.clock.Now()) != nil { // it may have ended since e was read, and woken nobody
		if e, err = q.reread(ctx, who, e.Slug); err != nil {
			return Next{}, err
		}
	}
	next, err := q.claimNow(ctx, e, in)
	if err != nil || !next.Empty {
		return next, err
	}
	timeout := q.clock.NewTimer(time.Duration(in.WaitSeconds) * time.Second)
	defer timeout.Stop()
	for q.waiters.wait(ctx, w, timeout.Chan()) {
		if e, err = q.reread(ctx, who, e.Slug); err != nil {
			return Next{}, err
		}
		if next, err = q.claimNow(ctx, e, in); err != nil || !next.Empty {
			return next, err
		}
		if next.Held == endpoint.Out { // the wake-up may be of use to one that does not rest
			q.waiters.nudge(e.ID, false)
		}
	}
	// A hold may have begun or ended since the last look. If this fails, that look's word stands.
	if found, err := q.endpoints.Load(ctx, []string{e.ID}); err == nil && len(found) == 1 {
		next.Hold = *cmp.Or(holdOn(found[0], in.OnlyIfIn, q.clock.Now()), &Hold{})
	}
	return next, nil
}

// reread returns the endpoint as it is now. The token or the grants may have changed too.
func (q *Queue) reread(ctx context.Context, who endpoint.Caller, slug string) (endpoint.Endpoint, error) {
	who, err := q.endpoints.Refresh(ctx, who)
	if err == nil {
		err = who.May("claim_next")
	}
	if err != nil {
		return endpoint.Endpoint{}, err
	}
	return q.endpoints.Live(ctx, who, endpoint.Ref{Endpoint: slug})
}

func (q *Queue) claimNow(ctx context.Context, e endpoint.Endpoint, in NextInput) (Next, error) {
	queues := e.Queues
	if in.Queue != "" {
		name, err := e.Queue("queue", in.Queue)
		if err != nil {
			return Next{}, err
		}
		queues = []string{name}
	}
	q.metrics.looks.Inc()
	if hold := holdOn(e, in.OnlyIfIn, q.clock.Now()); hold != nil {
		return Next{Empty: true, Hold: *hold}, nil
	}
	queues, err := q.inTurn(ctx, e.ID, queues, in.FewestAttempts)
	if err != nil {
		return Next{}, err
	}
	pick := `t.endpoint_id = $1 AND t.queue = $2 ORDER BY t.created_at`
	if in.FewestAttempts {
		pick = `t.id IN (` + oldestPending("id", compared) + `) ORDER BY t.attempt, t.created_at`
	}
	// A locked todo is usually being claimed, so pass over it. But the lock may
	// be a late call from its last worker, and an agent that hears "empty" leaves;
	// so wait for the locks before saying that.
	for _, locked := range []string{" SKIP LOCKED", ""} {
		for _, name := range queues {
			got, err := q.claim(ctx, in.Terms, func(tx *db.Tx) (row, error) {
				return db.One(ctx, tx, (*row).fields, selectTodos+`
					WHERE t.state = 'pending' AND e.revoked_at IS NULL AND `+pick+` LIMIT 1 FOR UPDATE OF t`+locked, e.ID, name)
			})
			if held, ok := errors.AsType[heldError](err); ok {
				return Next{Empty: true, Hold: held.Hold}, nil
			}
			if !errors.Is(err, db.ErrNoRows) {
				return Next{Todo: &got.Work, Lease: got.Lease}, err
			}
		}
	}
	return Next{Empty: true}, nil
}

// oldestPending selects from the first n pending todos of endpoint $1 in queue $2.
func oldestPending(columns string, n int) string {
	return fmt.Sprintf(`SELECT %s FROM todos WHERE endpoint_id = $1 AND state = 'pending' AND queue = $2 ORDER BY created_at LIMIT %d`, columns, n)
}

// inTurn returns the queues that have pending work, the one with the next todo
// first. It only reads, so an idle worker never touches the write path.
func (q *Queue) inTurn(ctx context.Context, endpointID string, queues []string, fewestAttempts bool) ([]string, error) {
	type head struct {
		attempts  int
		createdAt time.Time
	}
	query := oldestPending("0, created_at", 1) // attempts have no say
	if fewestAttempts {
		query = `SELECT attempt, created_at FROM (` + oldestPending("attempt, created_at", compared) + `) oldest ORDER BY attempt, created_at LIMIT 1`
	}
	heads := map[string]head{}
	var busy []string
	for _, name := range queues {
		h, err := db.One(ctx, q.db, func(h *head) []any { return []any{&h.attempts, &h.createdAt} }, query, endpointID, name)
		if err == nil {
			heads[name], busy = h, append(busy, name)
		} else if !errors.Is(err, db.ErrNoRows) {
			return nil, err
		}
	}
	slices.SortFunc(busy, func(a, b string) int {
		return cmp.Or(cmp.Compare(heads[a].attempts, heads[b].attempts), heads[a].createdAt.Compare(heads[b].createdAt))
	})
	return busy, nil
}

// claim opens an attempt on the todo that pick locks.
func (q *Queue) claim(ctx context.Context, terms Terms, pick func(*db.Tx) (row, error)) (Claimed, error) {
	var r row
	token := secret.NewToken("sbl")
	claimant := text.Line(terms.Claimant, 200)
	seconds := cmp.Or(terms.LeaseTTLSeconds, defaultLeaseSeconds)
	err := q.db.Tx(ctx, func(tx *db.Tx) (err error) {
		if r, err = pick(tx); err != nil {
			return err
		}
		limited, err := q.admit(ctx, tx, &r)
		if err != nil {
			return err
		}
		now := db.Now(q.clock)
		r.state, r.dueAt = claimed, now.Add(time.Duration(seconds)*time.Second)
		r.attempt++
		r.claims++
		r.save(tx)
		tx.Exec(`INSERT INTO attempts (todo_id, seq, endpoint_id, queue, number, claimant, relay, token_hash, fenced, lease_seconds, claimed_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`,
			r.id, r.claims, r.endpointID, r.queue, r.attempt, claimant, terms.Relay || strings.HasPrefix(claimant, relayClaimant),
			secret.Hash(token), terms.RequireFence || r.lostLease, seconds, now)
		if limited != nil {
			return q.count(ctx, tx, limited)
		}
		return nil
	})
	if err != nil {
		return Claimed{}, err
	}
	ctx = context.WithoutCancel(ctx) // the lease is taken, so its holder must hear of it
	work, err := q.work(ctx, &r)
	if err != nil {
		return Claimed{}, err
	}
	prior, err := attempts(ctx, q.db, r.id, r.claims-1, priorAttempts)
	return Claimed{work, Lease{token, prior}}, err
}

func (q *Queue) work(ctx context.Context, r *row) (Work, error) {
	payload, err := event.Inline(ctx, q.db, r.eventID, r.payloadSize)
	return Work{r.todo(), payload}, err
}
