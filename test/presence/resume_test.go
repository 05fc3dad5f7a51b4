package presence_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

// lateBody calls first when the server asks for the body, which is after it has read the endpoint.
type lateBody struct {
	io.Reader
	first func()
}

func (b *lateBody) Read(p []byte) (int, error) {
	if b.first != nil {
		b.first()
		b.first = nil
	}
	return b.Reader.Read(p)
}

// The clock stands still, so no poll makes up for a wake-up that is missed.
func TestAClaimSeesAResumeThatCameJustBeforeItsWait(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		e := bed.Start().Owner().Vend(testbed.J{"paused": true})
		id := e.Push()
		body := &lateBody{
			strings.NewReader(`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "claim_next", "arguments": {"wait_seconds": 50}}}`),
			func() { e.Owner.Do("PATCH /endpoints/"+e.Slug, testbed.J{"paused": false}) },
		}
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, e.MCPURL(), body)
		if err != nil {
			t.Fatal(err)
		}
		request.Header = http.Header{"Authorization": {"Bearer " + e.Token}, "Expect": {"100-continue"},
			"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		request.TransferEncoding = []string{"chunked"} // or the client would try the body first, to see whether it is empty
		client := http.Client{Timeout: testbed.Patience, Transport: &http.Transport{ExpectContinueTimeout: testbed.Patience, DisableKeepAlives: true}}
		response, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if answer, err := io.ReadAll(response.Body); err != nil || !strings.Contains(string(answer), id) {
			t.Errorf("want the todo, got %s, %v", answer, err)
		}
	})
}
