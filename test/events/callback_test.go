package events

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
)

// callback is the client's webhook endpoint. Any request that the extension does
// not allow fails the test, so every test checks every delivery.
type callback struct {
	t   *testing.T
	url string
	now func() time.Time

	mu            sync.Mutex
	subscriptions []*subscription
	requests      []delivery
	accepted      map[string]bool
	override      answer
}

// answer may answer a sound delivery in the callback's place, and says if it did.
type answer func(http.ResponseWriter, delivery) bool

// delivery is one POST.
type delivery struct {
	gjson.Result
	body   []byte
	header http.Header
}

func (d delivery) messageID() string      { return d.header.Get("webhook-id") }
func (d delivery) subscriptionID() string { return d.header.Get("X-MCP-Subscription-Id") }

// signedWith leaves the timestamp to check, as the library reads the real clock.
func (d delivery) signedWith(secret string) bool {
	verifier, err := standardwebhooks.NewWebhook(secret)
	return err == nil && verifier.VerifyIgnoringTimestamp(d.body, d.header) == nil
}

// listen comes before the server's start, so that it outlasts the server.
func listen(bed *testbed.Bed) *callback {
	cb := &callback{t: bed.T, now: bed.Clock.Now, accepted: map[string]bool{}}
	server := httptest.NewUnstartedServer(cb)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // a server that stops leaves handshakes unfinished
	server.StartTLS()
	bed.T.Cleanup(server.Close)
	cb.url = server.URL + "/hooks/client"
	return cb
}

func (cb *callback) locked(f func()) {
	cb.mu.Lock()
	defer cb.mu.Unlock()
	f()
}

func (cb *callback) answerWith(a answer) { cb.locked(func() { cb.override = a }) }

// refuseEvents answers them with a status, and takes control envelopes as usual.
func refuseEvents(status int) answer {
	return func(w http.ResponseWriter, d delivery) bool {
		if d.Get("type").Exists() {
			return false
		}
		w.Header().Set("Location", "/moved")
		w.WriteHeader(status)
		return true
	}
}

// got is each request that match accepts, whatever its answer was.
func (cb *callback) got(match func(delivery) bool) (found []delivery) {
	cb.locked(func() { found = slices.Clone(cb.requests) })
	return slices.DeleteFunc(found, func(d delivery) bool { return !match(d) })
}

func (cb *callback) challenges() []delivery { return cb.got(control("verification")) }

func (cb *callback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the server is stopping
	}
	d := delivery{gjson.ParseBytes(body), body, r.Header}
	cb.mu.Lock()
	defer cb.mu.Unlock()
	s, err := cb.check(r, d)
	cb.requests = append(cb.requests, d)
	switch {
	case err != nil:
		cb.t.Errorf("%v: %s %s %v %s", err, r.Method, r.URL, r.Header, body)
		w.WriteHeader(http.StatusBadRequest)
	case cb.override != nil && cb.override(w, d):
	case control("verification")(d):
		s.id = d.subscriptionID()
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(testbed.Bytes(J{"challenge": d.Get("challenge").Str}, true))
	case !cb.accepted[d.messageID()]:
		cb.accepted[d.messageID()] = true
		s.inbox = append(s.inbox, d)
	}
}

var messageID = regexp.MustCompile(`^[A-Za-z0-9_-]{16,}$`)

// check finds the subscription that a delivery is for, if all is well with it.
func (cb *callback) check(r *http.Request, d delivery) (*subscription, error) {
	sent, err := strconv.ParseInt(d.header.Get("webhook-timestamp"), 10, 64)
	switch {
	case r.Method != http.MethodPost || !strings.HasPrefix(r.URL.Path, "/hooks/"):
		return nil, errors.New("not a POST to a callback")
	case d.header.Get("Content-Type") != "application/json" || !gjson.ValidBytes(d.body) || len(d.body) > 256<<10:
		return nil, errors.New("not JSON of at most 256 KiB")
	case !messageID.MatchString(d.messageID()) || d.subscriptionID() == "":
		return nil, errors.New("a bad webhook-id or X-MCP-Subscription-Id")
	case err != nil || cb.now().Sub(time.Unix(sent, 0)).Abs() > 5*time.Minute:
		return nil, errors.New("a stale webhook-timestamp")
	}
	for _, earlier := range cb.requests {
		if earlier.messageID() == d.messageID() && (earlier.subscriptionID() != d.subscriptionID() || earlier.Get("eventId").Str != d.Get("eventId").Str) {
			return nil, errors.New("another message had this webhook-id")
		}
		if nonce := d.Get("challenge").Str; nonce != "" && nonce == earlier.Get("challenge").Str {
			return nil, errors.New("a challenge was used twice")
		}
	}
	// A first challenge names an id that the client has not been given yet.
	i := slices.IndexFunc(cb.subscriptions, func(s *subscription) bool {
		return (s.id == d.subscriptionID() || s.id == "" && control("verification")(d)) && d.signedWith(s.secret)
	})
	if i < 0 {
		return nil, errors.New("no subscription has this id and signature")
	}
	if d.Get("type").Exists() {
		return cb.subscriptions[i], checkControl(d)
	}
	return cb.subscriptions[i], cb.subscriptions[i].checkEvent(d)
}

func checkControl(d delivery) error {
	kind := d.Get("type").Str
	sound := map[string]bool{
		"verification": d.Get("challenge").Str != "",
		"gap":          isCursor(d.Get("cursor")),
		"terminated":   d.Get("error.code").Type == gjson.Number && d.Get("error.message").Str != "",
	}
	switch {
	case !sound[kind] || d.Get("eventId").Exists() || d.Get("data").Exists():
		return errors.New("not a control envelope")
	case !strings.HasPrefix(d.messageID(), "msg_"+kind+"_"):
		return errors.New("webhook-id is not msg_<type>_<random>")
	}
	return nil
}

func (s *subscription) checkEvent(d delivery) error {
	eventID := d.Get("eventId").Str
	switch {
	case eventID == "" || d.Get("name").Str != s.name || !d.Get("data").IsObject() || !isCursor(d.Get("cursor")):
		return fmt.Errorf("not an occurrence of %s", s.name)
	case strings.Contains(d.messageID(), eventID):
		return errors.New("webhook-id is derived from eventId")
	}
	if _, err := time.Parse(time.RFC3339, d.Get("timestamp").Str); err != nil {
		return err
	}
	return s.types[s.name].payload.Validate(d.Get("data").Value())
}

func isCursor(v gjson.Result) bool { return v.Type == gjson.Null || v.Type == gjson.String }
