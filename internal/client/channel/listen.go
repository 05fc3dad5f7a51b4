package channel

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/client/remote"
	"github.com/switchboard/switchboard/internal/platform/backoff"
	"github.com/switchboard/switchboard/internal/wire"
)

const (
	// silence allows for one late keep-alive. A timer may stand still while the
	// machine sleeps, so this is also the longest that a woken one stays deaf.
	silence                  = 2*wire.KeepAlive + 5*time.Second
	firstPause, longestPause = 250 * time.Millisecond, 15 * time.Second
)

var errSilent = errors.New("the event stream fell silent")

// listen keeps the event stream open for as long as the session lasts. Even a refused
// token is tried again: the answer may have come from the wrong server or database.
func (s *session) listen() {
	failures, logged := 0, ""
	for {
		began, attached := s.Clock.Now(), false
		err := s.stream(func() {
			if !attached {
				attached, logged = true, ""
				s.Log.Info("listening for doorbells", "url", s.Endpoint.URL)
			}
			// A client lists tools once, so one that found the server down has none.
			if s.lacksTools.Swap(false) {
				s.send(notification(protocol.MethodNotificationToolsListChanged, nil))
			}
		})
		if s.life.Err() != nil {
			return
		}
		if err.Error() != logged {
			logged = err.Error()
			s.Log.Warn("no doorbells for now; trying again", "error", err)
		}
		// Attaching rings, and a ring costs a turn, so a stream that keeps breaking backs off too.
		if attached && s.Clock.Since(began) >= wire.KeepAlive {
			failures = 0
		}
		select {
		case <-s.Clock.After(backoff.Jitter(backoff.After(failures+1, firstPause, longestPause))):
		case <-s.life.Done():
			return
		}
		failures++
	}
}

// stream passes doorbells on until the stream ends, and returns why it did. It
// calls alive at each sign of life, ahead of the doorbell if it is one.
func (s *session) stream(alive func()) error {
	ctx, cancel := context.WithCancelCause(s.life)
	defer cancel(nil)
	watchdog := s.Clock.AfterFunc(silence, func() { cancel(errSilent) })
	defer watchdog.Stop()

	request, err := s.Endpoint.Request(ctx, http.MethodGet, nil)
	if err != nil {
		return err
	}
	request.Header.Set(wire.ChannelHeader, "1")
	response, err := remote.Client.Do(request)
	if err != nil {
		return s.Endpoint.Unanswered(err)
	}
	defer response.Body.Close()
	if kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); response.StatusCode != http.StatusOK || kind != "text/event-stream" {
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxEvent)) // the status says enough without it
		return s.Endpoint.Refused(response, body)
	}
	err = readEvents(response.Body, func(data []byte) {
		watchdog.Reset(silence)
		alive()
		var m message
		if json.Unmarshal(data, &m) == nil && m.Method == wire.DoorbellMethod && gjson.ParseBytes(m.Params).IsObject() {
			s.send(notification(m.Method, m.Params))
		}
	})
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return s.Endpoint.Unanswered(err)
}
