package intake

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/fault"
	"github.com/switchboard/switchboard/internal/text"
	"github.com/switchboard/switchboard/internal/webhook"
)

// ServeHTTP takes a delivery to an ingest URL.
func (in *Intake) ServeHTTP(rw http.ResponseWriter, r *http.Request) {
	start := time.Now()
	if r.Method != http.MethodPost {
		fault.WrongMethod(rw, http.MethodPost)
		return
	}
	// Most senders never retry, so a delivery that arrived whole is stored
	// even if its sender has stopped waiting.
	ctx := context.WithoutCancel(r.Context())
	webhookID, token, _ := strings.Cut(strings.TrimPrefix(text.Clean(r.URL.Path), webhook.Path), "/")
	w, err := in.cache.at(ctx, webhookID, token)
	if err != nil {
		in.refuse(rw, r, nil, err)
		return
	}
	b, err := in.Uploads.Read(ctx, r)
	if err != nil {
		in.refuse(rw, r, w, err)
		return
	}
	receipt, err := in.accept(ctx, w, &delivery{token: token, header: r.Header, body: b})
	b.Release()
	if err != nil {
		in.refuse(rw, r, w, err)
		return
	}
	in.metrics.accepted(w.Source.Name, receipt, time.Since(start))
	rw.Header().Set("Content-Type", "application/json")
	rw.WriteHeader(http.StatusAccepted)
	_ = json.NewEncoder(rw).Encode(receipt)
}

// refuse answers a delivery that was not stored. w is nil if the URL is unknown.
func (in *Intake) refuse(rw http.ResponseWriter, r *http.Request, w *webhook.Stored, err error) {
	e := fault.Public(in.Log, "ingest", err)
	if w == nil {
		in.metrics.refused("unknown", e.Code)
	} else {
		in.metrics.refused(w.Source.Name, e.Code)
		in.metrics.logRefusal.Do(func() {
			in.Log.Warn("delivery refused", "webhook", w.ID, "from", in.ClientAddr(r), "code", e.Code, "cause", e.Message)
		})
	}
	e.Write(rw)
}
