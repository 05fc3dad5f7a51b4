package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// neighbor is a busy owner.
type neighbor struct {
	*bench
	srv      *server
	api      operatorAPI
	endpoint vended
	// loads are started once every owner is ready. One that fails ends the run.
	loads   *[]func()
	running *sync.WaitGroup
	fail    context.CancelCauseFunc
}

// busyClient waits as long as the server makes a body wait.
var busyClient = &http.Client{Timeout: 3 * time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}

func (n *neighbor) prepare(ctx context.Context, name string, chosen []strain) (err error) {
	settings, _ := n.srv.switchboard()
	n.api.addr = n.srv.addr
	if n.api.key, err = n.addUser(ctx, settings, name); err != nil {
		return err
	}
	if n.endpoint, err = n.vend(ctx); err != nil {
		return err
	}
	for _, s := range chosen {
		if err := s.prepare(n, ctx); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

func (n *neighbor) vend(ctx context.Context) (e vended, err error) {
	err = n.api.call(ctx, http.MethodPost, "/endpoints", map[string]any{"name": "busy-" + rand.Text(), "queues": []string{"inbox"}}, &e)
	return e, err
}

// webhook returns the URL of a generic webhook on an endpoint of its own. rules may be nil.
func (n *neighbor) webhook(ctx context.Context, rules map[string]any) (string, error) {
	e, err := n.vend(ctx)
	var made struct {
		ID  string `json:"id"`
		URL string `json:"ingest_url"`
	}
	if err == nil {
		err = n.api.call(ctx, http.MethodPost, "/endpoints/"+e.Slug+"/webhooks", map[string]any{"source_type": "generic"}, &made)
	}
	if err == nil && rules != nil {
		err = n.api.call(ctx, http.MethodPut, "/webhooks/"+made.ID+"/rules", rules, &struct{}{})
	}
	return made.URL, err
}

func oneRule(expr string, action map[string]any) map[string]any {
	return map[string]any{"rules": []map[string]any{{"expr": expr, "action": action}}}
}

// repeat has so many clients each make a call again and again, and no sooner than every gap.
func (n *neighbor) repeat(ctx context.Context, clients int, gap time.Duration, call func() error) {
	*n.loads = append(*n.loads, func() {
		for i := range clients {
			n.running.Go(func() {
				err := sleep(ctx, gap*time.Duration(i)/time.Duration(clients))
				for err == nil {
					next := time.Now().Add(gap)
					err = call()
					// The server closes a busy owner's idle connections to make room. The modest owner would notice its death.
					if _, cutOff := errors.AsType[net.Error](err); err == nil || cutOff || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, errPutOff) {
						err = sleep(ctx, time.Until(next))
					}
				}
				n.fail(err)
			})
		}
	})
}

// post fails unless the answer has the status.
func post(ctx context.Context, url string, body []byte, status int, headers ...string) error {
	resp, err := roundTrip(ctx, busyClient, http.MethodPost, url, bytes.NewReader(body), headers...)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != status {
		return fmt.Errorf("a body of %d bytes: %w", len(body), unexpectedAnswer(resp))
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return err
}

// sendAgainAndAgain delivers one body to a new webhook.
func (n *neighbor) sendAgainAndAgain(ctx context.Context, clients int, gap time.Duration, rules map[string]any, body []byte, headers ...string) error {
	url, err := n.webhook(ctx, rules)
	n.repeat(ctx, clients, gap, func() error { return post(ctx, url, body, http.StatusAccepted, headers...) })
	return err
}

// stall has so many connections each send something, and then neither send nor read.
func (n *neighbor) stall(ctx context.Context, clients int, sent string) {
	n.repeat(ctx, clients, time.Second, func() error {
		w, err := dialNarrow(ctx, n.srv.addr)
		if err != nil {
			return err
		}
		defer w.Close()
		_, _ = io.WriteString(w, sent) // the server may have closed it to make room
		<-ctx.Done()
		return nil
	})
}
