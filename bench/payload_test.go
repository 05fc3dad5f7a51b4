package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"testing"
)

func mustCorpus(t *testing.T) *corpus {
	t.Helper()
	c, err := newCorpus()
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestPayloadsAreTrustedPullRequests(t *testing.T) {
	c := mustCorpus(t)
	seen := map[string]bool{}
	for i, p := range c.payloads {
		var event struct {
			Action      string
			Number      int
			PullRequest struct{ User struct{ Login string } } `json:"pull_request"`
			Sender      struct{ Login string }
		}
		if err := json.Unmarshal(p.body, &event); err != nil {
			t.Fatalf("payload %d: %v", i, err)
		}
		if event.Action == "" || event.Number == 0 ||
			!slices.Contains(c.logins, event.Sender.Login) || !slices.Contains(c.logins, event.PullRequest.User.Login) {
			t.Fatalf("payload %d is not a pull request from trusted logins: %+v", i, event)
		}
		if seen[p.signature] {
			t.Fatalf("payload %d repeats an earlier one", i)
		}
		seen[p.signature] = true
	}
	if !reflect.DeepEqual(c, mustCorpus(t)) {
		t.Error("two runs would send different payloads")
	}
}

func TestPayloadSize(t *testing.T) {
	c := mustCorpus(t)
	if mean := c.meanSize(); mean < 6700 || mean > 7300 {
		t.Errorf("the mean size is %d bytes, want about 7000", mean)
	}

	body := c.payloads[0].body
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write(body); err != nil {
		t.Fatal(err)
	}
	w.Close()
	if packed.Len() < len(body)/4 {
		t.Errorf("%d bytes compress to %d, which flatters a subject that compresses", len(body), packed.Len())
	}
}

func TestSignatureMatchesGitHubsPublishedExample(t *testing.T) {
	const want = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	if got := newPayload("It's a Secret to Everybody", []byte("Hello, World!")).signature; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRequestsAreSignedDeliveries(t *testing.T) {
	uuid := regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)
	for _, r := range newRequests(&url.URL{Host: "127.0.0.1", Path: "/webhook"}, mustCorpus(t).payloads) {
		req, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(r.appendTo(nil))))
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(req.Body)
		if err != nil {
			t.Fatal(err)
		}
		if got, want := req.Header.Get("X-Hub-Signature-256"), newPayload(signingSecret, body).signature; got != want {
			t.Fatalf("the signature is %q, want %q", got, want)
		}
		if id := req.Header.Get("X-GitHub-Delivery"); !uuid.MatchString(id) {
			t.Fatalf("the delivery id %q is no UUID", id)
		}
	}
}
