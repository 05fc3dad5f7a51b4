// Package probe is the question that the doctor puts to a running server, on
// the path that deliveries take. Both the question and the answer are sealed
// with the instance's key. Without that key the URL is one more unknown webhook.
package probe

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"io"
	"net/http"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/replica"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/upload"
	"github.com/switchboard/switchboard/internal/work/intake"
)

const (
	// Path has the shape of an ingest URL, so that a proxy treats it as one.
	Path = webhook.Path + "wh_probe/probe"
	// Header carries the ticket.
	Header = "Switchboard-Probe"
	// Life bounds what somebody who overhears a ticket can do with it, which is
	// to have a body read and to get an answer that they cannot open.
	Life = 5 * time.Minute

	sealedAs = "probe"
)

type question struct {
	Nonce string
	At    time.Time
}

// Answer is what the server saw.
type Answer struct {
	Pulse    replica.Pulse
	BaseURL  string
	Settings map[string]string
	// Sum is the SHA-256 of the body, unless Refusal says why it was not read.
	Sum     [sha256.Size]byte
	Refusal *fault.Error
	// Peer made the connection, and Client is who the server takes the sender for.
	Peer, Client string
	Forwarded    bool
}

// Ticket returns a value for Header.
func Ticket(box *secret.Box, now time.Time) string {
	return box.SealJSON(sealedAs, question{rand.Text(), now})
}

// Open returns the answer in a response's body, if it is one to this ticket.
func Open(box *secret.Box, ticket, body string) (a Answer, ok bool) {
	ok = box.OpenJSON(sealedAs+ticket, body, &a)
	return a, ok
}

// Responder is the server's side. It stores nothing.
type Responder struct {
	Box      *secret.Box
	Clock    clockwork.Clock
	Intake   *intake.Intake
	Pulse    func(context.Context) (replica.Pulse, error)
	BaseURL  string
	Settings map[string]string
}

func (p *Responder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var q question
	ticket := r.Header.Get(Header)
	if r.Method != http.MethodPost || !p.Box.OpenJSON(sealedAs, ticket, &q) || p.Clock.Since(q.At).Abs() > Life {
		p.Intake.ServeHTTP(w, r)
		return
	}
	a := Answer{
		BaseURL: p.BaseURL, Settings: p.Settings,
		Peer: r.RemoteAddr, Client: p.Intake.ClientAddr(r), Forwarded: r.Header.Get("X-Forwarded-For") != "",
	}
	// The body goes the way of a delivery's, through the temporary folder.
	body, err := p.Intake.Uploads.Read(r.Context(), sealedAs, r)
	if err == nil {
		a.Sum = sha256.Sum256(body.Plain)
		body.Release()
		a.Pulse, err = p.Pulse(r.Context())
	} else {
		// A sender that is cut off in the middle of its body may never see the answer.
		_, _ = io.Copy(io.Discard, io.LimitReader(r.Body, upload.Max))
	}
	if err != nil {
		a.Refusal = fault.Public(p.Intake.Log, "probe", err)
	}
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, p.Box.SealJSON(sealedAs+ticket, a))
}
