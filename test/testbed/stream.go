package testbed

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"
)

// Stream is a client on an endpoint's MCP event stream.
type Stream struct {
	Header http.Header
	// Close hangs up.
	Close context.CancelFunc

	site  *Site
	ended atomic.Bool
	taken int

	mu    sync.Mutex
	rings []Answer
}

// Listen opens the endpoint's event stream at a replica, and waits for the
// rings that this causes. headers is names and values in turn.
func (s *Site) Listen(replica int, headers ...string) *Stream {
	s.T.Helper()
	ctx, hangUp := context.WithCancel(s.T.Context())
	stream := &Stream{Close: hangUp, site: s}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.Endpoint.On(s.Replica(replica)).MCPURL(), nil)
	if err != nil {
		s.T.Fatal(err)
	}
	request.Header.Set("Accept", "text/event-stream")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := bearer(s.Endpoint.Token).RoundTrip(request) //nolint:bodyclose // read closes it
	if err != nil || response.StatusCode != http.StatusOK {
		s.T.Fatalf("no event stream: %v %v", response, err)
	}
	stream.Header, s.streams = response.Header, append(s.streams, stream)
	go stream.read(response)
	s.Settle()
	return stream
}

func (s *Stream) read(response *http.Response) {
	defer s.ended.Store(true)
	defer func() { _ = response.Body.Close() }()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
			s.mu.Lock()
			s.rings = append(s.rings, Answer{Result: gjson.Parse(data), t: s.site.T})
			s.mu.Unlock()
		}
	}
}

func (s *Stream) all() []Answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.rings)
}

// Take returns the JSON-RPC messages that have come since it was last called.
func (s *Stream) Take() []Answer {
	rings := s.all()[s.taken:]
	s.taken += len(rings)
	return rings
}

// Hears waits for rings with these reasons, checks that no other has come, and
// returns the params of the last.
func (s *Stream) Hears(reasons ...string) (last Answer) {
	t := s.site.T
	t.Helper()
	Eventually(t, fmt.Sprint("doorbells for ", reasons), func() bool { return len(s.all()) >= s.taken+len(reasons) })
	s.site.Settle()
	var got []string
	for _, last = range s.Take() {
		last.Result = last.Get("params")
		got = append(got, last.Str("meta.reason"))
	}
	if !slices.Equal(got, reasons) {
		t.Fatalf("the doorbell rang for %v, want %v", got, reasons)
	}
	return last
}

// Ends waits for the end of the stream.
func (s *Stream) Ends() {
	s.site.T.Helper()
	Eventually(s.site.T, "the stream ends", s.ended.Load)
}
