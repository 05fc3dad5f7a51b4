package testbed

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"
)

// Receiver is the far end of notify hooks. It answers 202 until told otherwise.
type Receiver struct {
	URL string

	t      testing.TB
	mu     sync.Mutex
	calls  []Call
	answer http.HandlerFunc
}

// Call is a request that a Receiver got. Its Answer holds the body and the headers.
type Call struct{ Answer }

// NewReceiver listens on loopback until the test ends.
func NewReceiver(t testing.TB) *Receiver {
	r := &Receiver{t: t}
	r.Status(http.StatusAccepted)
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	request.Body = io.NopCloser(bytes.NewReader(body))
	r.mu.Lock()
	r.calls = append(r.calls, Call{Answer{Result: gjson.ParseBytes(body), Header: request.Header, t: r.t}})
	answer := r.answer
	r.mu.Unlock()
	answer(w, request)
}

// Handle decides how calls are answered from now on.
func (r *Receiver) Handle(answer http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

// Status answers calls with a status from now on.
func (r *Receiver) Status(status int) {
	r.Handle(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
}

// Calls returns the calls so far.
func (r *Receiver) Calls() []Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

// Nth waits for the nth call, counting from 1.
func (r *Receiver) Nth(n int) Call {
	r.t.Helper()
	Eventually(r.t, "call "+strconv.Itoa(n)+" to the hook", func() bool { return len(r.Calls()) >= n })
	return r.Calls()[n-1]
}

// SignedWith reports whether the Standard Webhooks reference library accepts
// the signature. It leaves the timestamp to the test, whose clock is not real.
func (c Call) SignedWith(secret string) bool {
	verifier, err := standardwebhooks.NewWebhook(secret)
	return err == nil && verifier.VerifyIgnoringTimestamp([]byte(c.Raw), c.Header) == nil
}
