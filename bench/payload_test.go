package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

func mustCorpus(t *testing.T, event string) *corpus {
	t.Helper()
	c, err := newCorpus(event)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestPayloadsAreDistinctAndFromTrustedSenders(t *testing.T) {
	for _, event := range events {
		c := mustCorpus(t, event)
		seen := map[string]bool{}
		for i, p := range c.payloads {
			var body struct{ Sender struct{ Login string } }
			if err := json.Unmarshal(p.body, &body); err != nil || !slices.Contains(c.logins, body.Sender.Login) {
				t.Fatalf("%s %d is from %q: %v", event, i, body.Sender.Login, err)
			}
			if seen[p.signature] {
				t.Fatalf("%s %d repeats an earlier one", event, i)
			}
			seen[p.signature] = true
		}
		if !reflect.DeepEqual(c, mustCorpus(t, event)) {
			t.Errorf("two runs would send different %s payloads", event)
		}
	}
}

func TestPayloadSize(t *testing.T) {
	// GitHub's own examples of 6 to 8 KB shrink to about a fifth.
	for event, mostShrinking := range map[string]int{"push": 5, "pull_request": 4} {
		c := mustCorpus(t, event)
		if mean := c.meanSize(); mean < 6700 || mean > 7900 {
			t.Errorf("the mean %s has %d bytes, want about 7000", event, mean)
		}
		body := c.payloads[0].body
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		if _, err := w.Write(body); err != nil {
			t.Fatal(err)
		}
		w.Close()
		if packed.Len() < len(body)/mostShrinking {
			t.Errorf("a %s of %d bytes compresses to %d, which flatters a contender that compresses", event, len(body), packed.Len())
		}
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
	d := newDeliveries("127.0.0.1", []string{"/webhook"}, mustCorpus(t, events[0]))
	for range d.tails {
		req, body := readRequest(t, d.appendTo(nil, 0))
		if got, want := req.Header.Get("X-Hub-Signature-256"), newPayload(signingSecret, body).signature; got != want {
			t.Fatalf("the signature is %q, want %q", got, want)
		}
		if id := req.Header.Get("X-GitHub-Delivery"); !uuid.MatchString(id) {
			t.Fatalf("the delivery id %q is no UUID", id)
		}
	}
}

func TestStampedRequestsGoRoundTheirSubjectsWithRisingTimes(t *testing.T) {
	c, err := newStampable()
	if err != nil {
		t.Fatal(err)
	}
	d := newDeliveries("127.0.0.1", []string{"/webhook"}, c.over(stampsPerSecond))
	latest := map[string]time.Time{}
	for range 3 * stampsPerSecond {
		req, body := readRequest(t, d.appendTo(nil, 0))
		if got, want := req.Header.Get("X-Hub-Signature-256"), newPayload(signingSecret, body).signature; got != want {
			t.Fatalf("the signature is %q, want %q", got, want)
		}
		got := gjson.GetManyBytes(body, "repository.full_name", "pull_request.number", "pull_request.updated_at")
		subject := "github:" + got[0].Str + "#" + got[1].Raw
		if !got[2].Time().After(latest[subject]) {
			t.Fatalf("%s has the time %s after %s", subject, got[2], latest[subject])
		}
		latest[subject] = got[2].Time()
	}
	if len(latest) != stampsPerSecond || latest[c.firstSubject()].IsZero() {
		t.Errorf("got %d subjects, want %d with %s among them", len(latest), stampsPerSecond, c.firstSubject())
	}
}

func readRequest(t *testing.T, request []byte) (*http.Request, []byte) {
	t.Helper()
	req, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(request)))
	if err != nil {
		t.Fatal(err)
	}
	body, err := io.ReadAll(req.Body)
	if err != nil {
		t.Fatal(err)
	}
	return req, body
}
