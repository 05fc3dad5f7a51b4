package hook

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/signature"
)

const attemptTimeout = 5 * time.Second

// retryWaits come between the three attempts of a delivery.
var retryWaits = []time.Duration{time.Second, 5 * time.Second}

// deliver sends one notice to one hook. It reads the hook again before each
// attempt, so that a delete, a disable, a revocation or a narrower grant stops
// the next one, and a rotation signs it. For a todo that did not have to wait,
// the read that matched it serves the first attempt: offered is that row, or nil.
func (d *Dispatcher) deliver(hookID string, n *notice, offered *row) {
	messageID := id.New("msg", d.Clock.Now())
	var body []byte
	for attempt := 0; ; attempt++ {
		var r row
		var err error
		if attempt == 0 && offered != nil && n.kind == typeReady {
			r = *offered
		} else {
			r, err = read(d.calls, d.DB, hookID)
		}
		if err == nil {
			err = d.checkGrant(d.calls, &r)
		}
		now := db.Now(d.Clock)
		switch {
		case errors.Is(err, db.ErrNoRows), err == nil && !n.concerns(&r, now):
			return
		case err != nil:
			d.drop(&row{id: hookID}, n)
			return
		case r.paused(now):
			d.drop(&r, n)
			return
		}
		if body == nil {
			if body, err = d.body(d.calls, &r, n, now); err != nil {
				d.drop(&r, n)
			}
			if body == nil {
				return
			}
		}
		res := d.attempt(&r, messageID, body, now)
		if res.class != "" && d.calls.Err() != nil {
			d.drop(&r, n) // our shutdown, not the receiver's fault
			return
		}
		if !res.retryable || attempt == len(retryWaits) {
			d.conclude(hookID, n, res, now)
			return
		}
		if !d.awaitRetry(attempt) {
			d.drop(&r, n)
			return
		}
	}
}

// awaitRetry returns false if the server stops first.
func (d *Dispatcher) awaitRetry(attempt int) bool {
	select {
	case <-d.Clock.After(retryWaits[attempt]):
		return true
	case <-d.closing:
		return false
	}
}

func (d *Dispatcher) attempt(r *row, messageID string, body []byte, now time.Time) result {
	res, err := d.call(r, messageID, body, now)
	if err != nil {
		d.Log.Error("cannot sign for a notify hook", "hook", r.id, "error", err)
		res = result{class: "internal"}
	}
	d.metrics.attempts.WithLabelValues(cmp.Or(res.class, "ok")).Inc()
	return res
}

// call returns an error only if the request could not be built.
func (d *Dispatcher) call(r *row, messageID string, body []byte, now time.Time) (result, error) {
	url, err := d.Box.Open(urlSeal(r.id), r.sealedURL)
	if err != nil {
		return result{}, err
	}
	secrets, err := d.Box.OpenRing(r.id, r.secrets, now)
	if err != nil {
		return result{}, err
	}
	answer, err := d.post(d.calls, r, egress.Request{URL: url, Body: body}, secrets, messageID, now)
	if e, ok := errors.AsType[*egress.Error](err); ok {
		return result{class: e.Class, retryable: e.Retryable()}, nil
	}
	res := classify(answer, d.Clock.Now())
	if r.subscribed() && res.class != "" && !res.throttled() {
		// The extension has these two end one message, and every other status tried again.
		res.declined = res.status == http.StatusGone || res.status == http.StatusRequestEntityTooLarge
		res.retryable = !res.declined
	}
	return res, err
}

// post signs a request for the hook, and sends it through the guard.
func (h *Hooks) post(ctx context.Context, r *row, req egress.Request, secrets []string, messageID string, now time.Time) (egress.Response, error) {
	req.Method, req.Header = http.MethodPost, http.Header{"Content-Type": {"application/json"}}
	if r.subscribed() {
		req.Header.Set("X-MCP-Subscription-Id", r.name)
	}
	if err := signature.Sign(req.Header, secrets, messageID, now, req.Body); err != nil {
		return egress.Response{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer h.Clock.AfterFunc(attemptTimeout, cancel).Stop()
	return h.Client.Do(ctx, req)
}

func classify(answer egress.Response, now time.Time) result {
	res := result{status: answer.Status}
	switch {
	case res.status >= 200 && res.status < 300:
	case res.throttled():
		res.class, res.retryAfter = "rate_limited", firstRest
		if wait, ok := egress.RetryAfter(answer.Header, now); ok {
			res.retryAfter = wait
		}
	case res.status >= 500:
		res.class, res.retryable = "http_5xx", true
	case res.status >= 400:
		res.class, res.retryable = "http_4xx", res.status == http.StatusRequestTimeout
	default:
		res.class = "redirect"
	}
	return res
}

// conclude records a finished delivery. The row is locked for it, so replicas
// that fail together cannot both miss the tenth failure.
func (d *Dispatcher) conclude(hookID string, n *notice, res result, sentAt time.Time) {
	outcome := failed
	switch {
	case res.class == "":
		outcome = delivered
		if n.kind == typeReady {
			d.metrics.wake.Observe(d.Clock.Since(n.since).Seconds())
		}
	case res.throttled():
		outcome = dropped
	}
	err := d.DB.Tx(d.calls, func(tx *db.Tx) error {
		r, err := lock(d.calls, tx, hookID)
		if err != nil {
			return db.Or(err, nil)
		}
		r.recordCall(tx, n, res, sentAt)
		if !r.enabled() {
			return nil
		}
		r.record(res, n.since, db.Now(d.Clock))
		r.save(tx)
		if !r.enabled() {
			d.Outbox.Raise(tx, outbox.HookDisabled(outbox.Where{OwnerID: r.ownerID, EndpointID: r.endpointID, Slug: r.slug}, r.id, r.whyDisabled()))
		}
		tx.AfterCommit(func() { d.report(&r, outcome) })
		return nil
	})
	if err != nil && outcome != delivered {
		d.lose(hookID, n.since)
	}
	d.metrics.notifications.WithLabelValues(n.kind, outcome).Inc()
}

// report logs no URL: even its path may hold a token.
func (d *Dispatcher) report(r *row, outcome string) {
	switch {
	case !r.enabled():
		d.metrics.disabled.WithLabelValues(r.disabledReason).Inc()
		d.Log.Warn("notify hook disabled", "hook", r.id, "endpoint", r.slug, "reason", r.disabledReason, "last_error", r.lastError)
	case outcome == failed:
		d.Log.Warn("notify hook failed", "hook", r.id, "endpoint", r.slug, "error", r.lastError, "status", r.lastStatus, "in_a_row", r.failures)
	}
}
