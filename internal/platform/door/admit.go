package door

import (
	"context"
	"math"
	"net/http"
	"time"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

const (
	// callPatience outlasts idleGrace, so a call is never refused for connections that are only idle.
	callPatience = idleGrace + grace
	// deliveryPatience is long because most senders never retry. Its body could not be read any later.
	deliveryPatience = 2 * time.Minute
	// refusedBody is how long the body of a request that found no place is still read, so that its sender sees the answer.
	refusedBody = 100 * time.Millisecond
)

var errNoPlace = &fault.Error{
	Code: fault.Unavailable, RetryAfter: 5 * time.Second,
	Message: "too many connections at once; use fewer, or have the operator raise SWITCHBOARD_MAX_CONNECTIONS",
}

// Admit counts a call's connection against its owner. If they have no place for it, it is
// lent one for this call alone, or refused. A call that may last must then ask MayStay.
func (d *Door) Admit(w http.ResponseWriter, r *http.Request, ownerID string) error {
	d.Proved(r)
	return d.admit(w, r, party{ownerID, calls}, callPatience)
}

// MayStay refuses a stream, or a wait for work, in a place that is only lent. So
// however many of those an owner has, their heartbeats and reports get in.
func MayStay(ctx context.Context) error {
	c, _ := ctx.Value(connectionKey{}).(*connection)
	if c == nil || !c.lent.Load() {
		return nil
	}
	c.from.door.turnedAway.Inc()
	return errNoPlace
}

// AdmitDelivery is Admit for a request to one of the owner's webhooks, whose signature is yet to be checked.
func (d *Door) AdmitDelivery(w http.ResponseWriter, r *http.Request, ownerID string) error {
	return d.admit(w, r, party{ownerID, deliveries}, deliveryPatience)
}

func (d *Door) admit(w http.ResponseWriter, r *http.Request, who party, patience time.Duration) error {
	c := connectionOf(r)
	if c == nil {
		return nil
	}
	s := &c.seat
	if r.ProtoMajor > 1 {
		ended := func() { c.shared.Store(false) }
		if c.shared.Swap(true) { // another request has the connection's own seat
			s = &seat{network: &network{addr: networkOf(c.RemoteAddr())}}
			ended = func() { d.places.leave(s) }
		}
		defer func() { context.AfterFunc(r.Context(), ended) }() // only once it has its place, or has none
	}
	turn, crowded := d.places.ask(s, who)
	if crowded { // unlike closing it when it is idle, this cannot cross the client's next request
		w.Header().Set("Connection", "close")
	}
	if d.places.await(s, turn, patience) {
		return nil
	}
	if who.kind == calls {
		c.lent.Store(true) // to the connection's end, which its answer announces
		if turn, _ = d.places.ask(s, party{who.ownerID, briefCalls}); d.places.await(s, turn, grace) {
			return nil
		}
	}
	d.turnedAway.Inc()
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(refusedBody))
	return errNoPlace
}

// Proved says that a request has authenticated. Its connection is then closed to make room only if it is idle.
func (d *Door) Proved(r *http.Request) {
	if c := connectionOf(r); c != nil {
		c.proven.Store(true)
	}
}

// spare keeps a request's connection open until done, and then gives it its grace
// anew. Else a slow database would cost a burst of real senders their deliveries.
// It does so only once for a connection, or a stranger's could stay for ever.
func (d *Door) spare(r *http.Request) (done func()) {
	c := connectionOf(r)
	if c == nil || c.checked.Swap(true) {
		return func() {}
	}
	c.sparedUntil.Store(math.MaxInt64)
	return func() { c.sparedUntil.Store(d.places.age() + int64(grace)) }
}
