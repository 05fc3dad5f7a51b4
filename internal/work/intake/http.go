package intake

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/inbound/source"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/flight"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/platform/upload"
)

// Causes of refusals that the sender is not told, for the webhook's owner.
const (
	wrongToken  = "the URL is not this webhook's present one; it may have been cut short, added to or rotated"
	wrongMethod = "the request was not a POST; a redirect, such as from http to https, turns one into a GET"
)

// ServeHTTP takes a delivery to an ingest URL.
func (in *Intake) ServeHTTP(rw http.ResponseWriter, r *http.Request) {
	start := time.Now()
	// Most senders never retry, so a delivery that arrived whole is stored
	// even if its sender has stopped waiting.
	ctx := context.WithoutCancel(r.Context())
	webhookID, token, _ := strings.Cut(strings.TrimPrefix(text.Clean(r.URL.Path), webhook.Path), "/")
	w, err := in.cache.at(ctx, r, webhookID, token)
	if r.Method != http.MethodPost && err != nil {
		fault.WrongMethod(rw, http.MethodPost)
		return
	}
	if r.Method != http.MethodPost && !w.Source.MayShakeHands(r) {
		in.refuse(rw, r, w, errNotPost)
		return
	}
	if err != nil {
		if w != nil {
			in.Webhooks.Refused(w.ID, fault.NotFound, wrongToken, in.ClientAddr(r))
		}
		in.refuse(rw, r, nil, err)
		return
	}
	if err := in.checkHeaders(ctx, r, w); err != nil {
		in.refuse(rw, r, w, err)
		return
	}
	if err := in.Door.AdmitDelivery(rw, r, w.OwnerID); err != nil {
		in.refuse(rw, r, w, err)
		return
	}
	if err := in.Room.Check(w.OwnerID); err != nil {
		// A sender that is cut off may never see the answer, and a body that is kept takes disk.
		_, _ = io.CopyN(io.Discard, r.Body, upload.Max)
		in.refuse(rw, r, w, err)
		return
	}
	d := &delivery{request: r, token: token, header: r.Header}
	receipt, err := in.receive(ctx, w, d)
	if err != nil {
		in.refuse(rw, r, w, err)
		return
	}
	in.metrics.accepted(w.Source.Name, receipt, time.Since(start))
	answer(rw, d.reply, receipt)
}

// receive holds the body's share of memory until the delivery is decided, and not while it is answered.
func (in *Intake) receive(ctx context.Context, w *webhook.Stored, d *delivery) (_ Receipt, err error) {
	if d.body, err = in.Uploads.ReadAt(ctx, w.OwnerID, w.ID, d.request, source.MayDerive(d.header)); err != nil {
		return Receipt{}, err
	}
	defer func() {
		release := d.body.Release
		d.body = upload.Body{} // so that release can collect it
		release()
	}()
	return in.accept(ctx, w, d)
}

// checkHeaders refuses a body that may be large before it is read, if no body could go with its headers.
func (in *Intake) checkHeaders(ctx context.Context, r *http.Request, w *webhook.Stored) error {
	if w.Source.SecretInURL() {
		in.Door.Proved(r)
		return nil
	}
	if r.ContentLength >= 0 && r.ContentLength <= flight.Small && r.Header.Get("Content-Encoding") == "" {
		return nil
	}
	if r.ContentLength > upload.Max || in.Webhooks.VerifyHeaders(w, r.Header) == nil {
		return nil // one that is too large is refused for that, unread
	}
	fresh, err := in.cache.reloadFor(ctx, r, w.ID)
	if err != nil {
		return err
	}
	return in.Webhooks.VerifyHeaders(fresh, r.Header)
}

func answer(rw http.ResponseWriter, reply source.Reply, receipt Receipt) {
	if !reply.Own {
		rw.Header().Set("Content-Type", "application/json")
		rw.WriteHeader(reply.Status)
		_ = json.NewEncoder(rw).Encode(receipt)
		return
	}
	maps.Copy(rw.Header(), reply.Header)
	rw.Header().Set("Content-Type", "text/plain; charset=utf-8")
	rw.Header().Set("X-Content-Type-Options", "nosniff") // the body repeats the sender's text
	rw.WriteHeader(reply.Status)
	_, _ = rw.Write(reply.Body)
}

// refuse answers a delivery that was not stored. w is nil if the URL is unknown.
func (in *Intake) refuse(rw http.ResponseWriter, r *http.Request, w *webhook.Stored, err error) {
	if errors.Is(err, errNotPost) {
		in.Webhooks.Refused(w.ID, fault.InvalidArgument, wrongMethod, in.ClientAddr(r))
		fault.WrongMethod(rw, http.MethodPost)
		return
	}
	e := fault.Public(in.Log, "ingest", err)
	if w == nil {
		in.metrics.refused("unknown", e.Code)
	} else {
		from, cause := in.ClientAddr(r), e.Message
		if e.Code == fault.NotFound { // by a fresher copy of the webhook
			cause = wrongToken
		}
		in.Webhooks.Refused(w.ID, e.Code, cause, from)
		in.metrics.refused(w.Source.Name, e.Code)
		in.metrics.logRefusal.Do(func() {
			in.Log.Warn("delivery refused", "webhook", w.ID, "from", from, "code", e.Code, "cause", cause)
		})
	}
	if e.Code == fault.Unauthorized || e.Code == fault.NotFound {
		in.Door.Refused(r)
	}
	e.Write(rw)
}
