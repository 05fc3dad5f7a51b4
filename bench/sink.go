package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"
)

const (
	targetSink  = 20 * time.Millisecond
	deadLetters = 100
	// sinkBudget lets every death through as a message of its own.
	sinkBudget  = 10 * deadLetters
	gotifyToken = "AbenchToken0123"
	// deathPause lets the sender finish with one message before the next death.
	deathPause = 10 * time.Millisecond
)

// measureSink times a dead letter from the call of fail to its message at a push server.
func (b *bench) measureSink(ctx context.Context) error {
	heading := fmt.Sprintf("Dead letter to sink: %d deaths, one at a time", deadLetters)
	r, err := b.interleave(ctx, heading, turnsOf(b.products(), "", func(s contender) (got []reading, err error) {
		received := make(chan time.Time, sinkBudget)
		gotify := newGotify(received)
		defer gotify.Close()
		err = b.withServer(ctx, s, plan{corpus: b.corpora[0], endpoints: 1}, func(srv *server) (int, error) {
			if err := srv.api.createSink(ctx, gotify.URL); err != nil {
				return 0, err
			}
			got, err = timeDeaths(ctx, srv, received)
			return deadLetters, err
		})
		return got, err
	}))
	for _, s := range b.products() {
		b.require("Dead letter to sink", r.of(s, "", p50), targetSink.Seconds())
	}
	return err
}

func timeDeaths(ctx context.Context, srv *server, received <-chan time.Time) ([]reading, error) {
	if err := srv.deliveries.burst(ctx, 0, deadLetters); err != nil {
		return nil, err
	}
	a, err := dialAgent(ctx, srv.addr, srv.endpoints[0])
	if err != nil {
		return nil, err
	}
	defer a.close()
	var latencies []time.Duration
	for range deadLetters {
		l, err := a.mustClaim(`{}`)
		if err = cmp.Or(err, sleep(ctx, deathPause)); err != nil {
			return nil, err
		}
		sent := time.Now()
		if err := a.end(l, "fail", `,"retry":false,"summary":"the tests time out"`, "failed"); err != nil {
			return nil, err
		}
		lag, err := lags(ctx, []time.Time{sent}, received)
		if err != nil {
			return nil, err
		}
		latencies = append(latencies, lag...)
	}
	return percentiles(latencies), nil
}

// newGotify answers as Gotify does, and reports when it has taken a dead letter's message.
func newGotify(received chan<- time.Time) *httptest.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /message", func(w http.ResponseWriter, r *http.Request) {
		var m struct{ Title, Message string }
		switch {
		case r.Header.Get("X-Gotify-Key") != gotifyToken:
			w.WriteHeader(http.StatusUnauthorized)
		case json.NewDecoder(r.Body).Decode(&m) != nil || m.Message == "":
			w.WriteHeader(http.StatusBadRequest)
		case strings.HasPrefix(m.Title, "Dead letter"):
			received <- time.Now()
		}
	})
	return httptest.NewServer(mux)
}

func (api operatorAPI) createSink(ctx context.Context, gotifyURL string) error {
	connection := map[string]any{"name": "gotify", "kind": "gotify", "account_key": gotifyURL, "secret": gotifyToken}
	if err := api.call(ctx, http.MethodPost, "/connections", connection, &struct{}{}); err != nil {
		return err
	}
	budget := map[string]int{"per_hour": sinkBudget, "per_minute": sinkBudget}
	return api.call(ctx, http.MethodPost, "/sinks", map[string]any{"name": "phone", "connection": "gotify", "budget": budget}, &struct{}{})
}
