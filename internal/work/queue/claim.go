package queue

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

const (
	defaultLeaseSeconds = 300
	priorAttempts       = 5
	// relayClaimant marks the attempts of a supervisor that starts an agent for each.
	relayClaimant = "harness/"
)

var errRevoked = fault.New(fault.Conflict, "the todo's endpoint is revoked; retry the todo on another")

// errNowLimited starts a claim over if its endpoint has just been paused or given
// a cap or a budget. Locking the endpoint after the subject could deadlock.
var errNowLimited = errors.New("the endpoint must be locked first")

// Claim leases one pending todo.
func (q *Queue) Claim(ctx context.Context, who access.Caller, in wire.ClaimInput) (wire.Claimed, error) {
	seen, err := find(ctx, q.DB, who, in.ID)
	if err != nil {
		return wire.Claimed{}, err
	}
	one := &claimer{terms: in.Terms}
	err = q.lease(ctx, []*claimer{one}, wanted{endpointID: seen.endpointID, limited: seen.limited && !seen.revoked}, func(c *Change) ([]*row, error) {
		r, err := c.lockOne(who, in.ID)
		if err == nil && r.state != state.Pending {
			err = fault.New(fault.Conflict, "the todo is %s, and only a pending one can be claimed; claim_next finds one", r.stateInWords())
		}
		return []*row{r}, err
	})
	if err == nil && one.row == nil {
		err = fault.New(fault.Conflict, "another todo has its subject's turn; claim_next finds one that can be claimed")
	}
	if err != nil {
		return wire.Claimed{}, err
	}
	q.waiters.note(one.row.endpointID)
	return q.handOver(ctx, who, one)
}

// claimer is a call that wants a todo.
type claimer struct {
	ctx   context.Context // set if the call waits in a line
	terms wire.Terms
	// endpointID is empty if the call named its todo.
	endpointID string
	// passedOver is set if it must be served alone: its next todo is locked, or its endpoint has just been limited or revoked.
	passedOver bool
	// The rest is set once it has a lease.
	row      *row
	token    string
	payloads event.Fetched
}

// wants reports whether the claimer has no todo yet, and would still hear of one.
func (c *claimer) wants() bool {
	return c.row == nil && !c.passedOver && (c.ctx == nil || c.ctx.Err() == nil)
}

func wanting(claimers []*claimer) []*claimer {
	return slices.DeleteFunc(slices.Clone(claimers), func(c *claimer) bool { return !c.wants() })
}

// lease opens an attempt on each pending todo that lock returns, for the claimers in
// turn. With a blockedError, those who were served before the block keep their leases.
func (q *Queue) lease(ctx context.Context, claimers []*claimer, w wanted, lock func(*Change) ([]*row, error)) error {
	leased := map[*claimer]claimer{}
	var blocked error
	err := q.Change(ctx, func(c *Change) error {
		if w.limited { // admit will need it, and endpoints are locked first
			if _, err := q.Endpoints.Lock(ctx, c.Tx, w.endpointID); fault.Is(err, fault.Conflict) {
				return errRevoked
			} else if err != nil {
				return err
			}
		}
		rows, err := lock(c)
		if err != nil || len(rows) == 0 {
			return err
		}
		if w.endpointID == "" {
			passOverLimited(claimers, rows)
		} else if rows[0].limited && !rows[0].revoked && (!w.limited || rows[0].endpointID != w.endpointID) {
			w.limited, w.endpointID = true, rows[0].endpointID
			return errNowLimited
		}
		payloads, counts, err := c.readForClaims(rows)
		left := wanting(claimers) // only now, since one may have left during the wait for the database
		for _, r := range rows {
			i := slices.IndexFunc(left, func(c *claimer) bool { return cmp.Or(c.endpointID, r.endpointID) == r.endpointID })
			if err != nil || i < 0 || !c.hasTurn(r) {
				continue
			}
			c.Tx.Part()
			var token string
			if token, err = c.open(r, left[i].terms, counts); err == nil {
				leased[left[i]] = claimer{row: r, token: token, payloads: *payloads}
				left = slices.Delete(left, i, i+1)
			}
		}
		if _, ok := errors.AsType[blockedError](err); ok {
			blocked, err = err, nil
		}
		return err
	})
	if errors.Is(err, errNowLimited) {
		return q.lease(ctx, claimers, w, lock)
	} else if err != nil {
		return err
	}
	for c, got := range leased {
		c.row, c.token, c.payloads = got.row, got.token, got.payloads
	}
	return blocked
}

// passOverLimited keeps what has just befallen one endpoint from the other endpoints' claims in a batch.
func passOverLimited(claimers []*claimer, rows []*row) {
	for _, c := range wanting(claimers) {
		c.passedOver = slices.ContainsFunc(rows, func(r *row) bool { return r.endpointID == c.endpointID && (r.limited || r.revoked) })
	}
}

// readForClaims reads, in one round trip, the todos' payloads, their lines, their
// histories, and how many claims in the last hour count against each line's cap.
func (c *Change) readForClaims(rows []*row) (*event.Fetched, map[string]int, error) {
	var eventIDs, lines, capped []string
	for _, r := range rows {
		eventIDs, lines = append(eventIDs, r.eventID), append(lines, r.line)
		if r.subjectCap > 0 && r.countsAgainstCap() {
			capped = append(capped, r.line)
		}
		c.askHistory(r)
	}
	var found []lineCount
	if len(capped) > 0 {
		c.askCounts(&found, capped)
	}
	payloads := event.FetchLater(c.Tx, eventIDs)
	c.expected.asked = true
	err := c.readLines(lines)
	counts := map[string]int{}
	for _, n := range found {
		counts[n.line] = n.claims
	}
	return payloads, counts, err
}

// hasTurn reports whether a pending todo can still be claimed, after the claims before it in the batch.
func (c *Change) hasTurn(r *row) bool {
	if r.line == "" {
		return true
	}
	taken := slices.ContainsFunc(c.rows, func(other *row) bool { return other.line == r.line && other.state == state.Claimed && !other.parallel })
	capped := r.countsAgainstCap() && c.lines[r.line].cap.reached(c.now)
	return (r.parallel || !taken) && !capped
}

var insertAttempt = db.NewInsert("attempts",
	"todo_id, seq, endpoint_id, queue, number, claimant, relay, token_hash, fenced, lease_seconds, claimed_at, line, budgeted", "", "")

// open begins an attempt on a locked todo, and returns its token.
func (c *Change) open(r *row, terms wire.Terms, counts map[string]int) (token string, err error) {
	if r.revoked {
		return "", errRevoked
	}
	limited, err := c.q.admit(c.ctx, c.Tx, r)
	if err != nil {
		return "", err
	}
	counted := ""
	if r.subjectCap > 0 && r.countsAgainstCap() {
		counted = r.line
		counts[counted]++
	}
	token = secret.NewToken("sbl")
	claimant := text.Line(terms.Claimant, 200)
	seconds := cmp.Or(terms.LeaseTTLSeconds, defaultLeaseSeconds)
	r.moveTo(state.Claimed, "", c.now.Add(time.Duration(seconds)*time.Second), front)
	r.attempt++
	r.claims++
	c.Tx.Add(insertAttempt.Row(r.id, r.claims, r.endpointID, r.queue, r.attempt, claimant, terms.Relay || strings.HasPrefix(claimant, relayClaimant),
		secret.Hash(token), terms.RequireFence, seconds, c.now, counted, r.budgeted))
	c.q.stores(c.Tx, r.ownerID, attemptBytes)
	if counted != "" && counts[counted] >= r.subjectCap {
		err = c.reachCap(r)
	}
	if err == nil && limited != nil {
		err = c.q.recount(c.ctx, c.Tx, limited)
	}
	return token, err
}

// handOver returns what a claimer has leased. This part runs outside any batch.
func (q *Queue) handOver(ctx context.Context, who access.Caller, c *claimer) (got wire.Claimed, err error) {
	ctx = context.WithoutCancel(ctx) // the lease is taken, so its holder must hear of it
	var earlier notes
	if earlier.Attempts, err = attempts(ctx, q.DB, c.row.id, c.row.claims-1, priorAttempts); err != nil {
		return got, err
	}
	if earlier.History, err = history(ctx, q.DB, who, c.row); err != nil {
		return got, err
	}
	got.Todo = c.row.todo()
	how := readingFor(who, c.terms.Relay, c.terms.Inline)
	room, fit := earlier.share(got.Todo, c.token, how.room)
	if got.Payload, err = q.payload(ctx, c.row, c.payloads, how, room); err != nil {
		return got, err
	}
	if got.Damaged {
		return got, q.stopDamaged(ctx, c.row.id)
	}
	fit(got.Payload)
	got.Lease = wire.Lease{LeaseToken: c.token, PriorAttempts: earlier.Attempts, History: earlier.History}
	if c.terms.Relay {
		got.SubjectKey = c.row.subjectKey()
	}
	return got, nil
}
