package source

import (
	"bytes"
	"cmp"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	reference "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/switchboard/switchboard/test/testbed/slow"
)

// headers takes names and values in turn.
func headers(pairs ...string) http.Header {
	h := http.Header{}
	for pair := range slices.Chunk(pairs, 2) {
		h.Add(pair[0], pair[1])
	}
	return h
}

func TestEverySourceAcceptsItsOwnSecretAndNoUnsignedDelivery(t *testing.T) {
	if _, ok := Lookup("pigeon"); ok || !slices.IsSorted(Names()) {
		t.Errorf("found a pigeon, or %v is not sorted", Names())
	}
	for _, name := range Names() {
		s, _ := Lookup(name)
		secret := s.NewSecret()
		if s.SecretInURL() != (name == "generic") || s.Signed() != (name != "generic" && name != "gitlab") ||
			(secret == "") != (s.SecretInURL() || s.Dictates) || s.Label == "" || s.Advice == "" {
			t.Errorf("%s: secret %q from %+v", name, secret, s)
		}
		secret = cmp.Or(secret, "dictated")
		if err := s.CheckSecret(secret); (err != nil) != s.SecretInURL() || s.CheckSecret("") == nil {
			t.Errorf("%s: CheckSecret gave %v, or accepts an empty secret", name, err)
		}
		if _, err := s.Verify(http.Header{}, secret, time.Now(), nil); (err == nil) != s.SecretInURL() {
			t.Errorf("%s: Verify gave %v", name, err)
		}
	}
}

func TestStandardTakesTheReferenceLibrarysDelivery(t *testing.T) {
	secret, now := standard.NewSecret(), time.Unix(1_800_000_000, 0)
	body := []byte(`{"type":"invoice.paid","data":{"id":1234567890123456789}}`)
	ref, err := reference.NewWebhook(secret)
	if err != nil {
		t.Fatal(err)
	}
	sig, _ := ref.Sign("msg_1", now, body)
	h := headers("svix-id", "msg_1", "svix-timestamp", "1800000000", "svix-signature", sig)
	if _, err := standard.Verify(h, secret, now, body); err != nil {
		t.Error(err)
	}
	want := Facts{DeliveryID: "msg_1", Kind: "invoice.paid", Action: "paid", Subject: "standard:invoice/1234567890123456789", Title: "invoice.paid: 1234567890123456789"}
	if got := standard.Describe(h, body); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestGenericTitles(t *testing.T) {
	const fallback = "Webhook delivery"
	for body, want := range map[string]string{
		`{"message":"m","title":"Disk\nfull"}`:    "Disk full",
		`{"title":" ","message":"m"}`:             "m",
		`{"title":{"a":1},"data":{"title":"d"}}`:  "d",
		`{"title":12345678901234567890123}`:       "12345678901234567890123",
		`{"title":"a\u0000b` + "\xff" + `"}`:      "ab\uFFFD",
		"\uFEFF" + `{"title":"marked"}`:           "marked",
		`{"title":"cut short","rest":[1,`:         "cut short",
		`{"type":"build.done"}`:                   "build.done",
		"\r\n  first line\r\nsecond":              "first line",
		"[ERROR] disk full":                       "[ERROR] disk full",
		"[42] disk full":                          "[42] disk full",
		"caf\xe9 is\x00 closed":                   "caf\uFFFD is closed",
		strings.Repeat("語", 3000):                 strings.Repeat("語", 199) + "…",
		"":                                        fallback,
		`{"a":1}`:                                 fallback,
		`[{"title":"x"}]`:                         "x",
		`[{"event":"bounce"},{"event":"open"},3]`: "bounce (and 2 more)",
		`["disk full"]`:                           "disk full",
		`[{"a":1},{"a":2}]`:                       "2 items",
		`[]`:                                      fallback,
		`{"Subject":"ALARM: cpu","Message":"m"}`:  "ALARM: cpu",
		"\x1b[1;32m\x1b[0m\n\x1b[32mbuild\x1b(B\x1b[m passed":                                                       "build passed",
		`{"title":"\u001b[38:5:1mred\u001b[0m \u001b]8;;https://a.example\u0007link\u001b]8;;\u0007"}`:              "red link",
		"<?xml version=\"1.0\"?>\n<alert><message>m</message><a:Title>Disk &amp; <![CDATA[fan]]></a:Title></alert>": "Disk & fan",
		`<?xml version="1.0"?><alert><host>db1</host></alert>`:                                                      "alert: db1",
		`<alert summary="Fan stopped"/>`:                                                                            "Fan stopped",
		"<!DOCTYPE html><html><head><meta charset=utf-8><title>Down</title></head></html>":                          "Down",
		"<alice> see <link>":                        "<alice> see <link>",
		"<34>Oct 11 db1 su: failed":                 "<34>Oct 11 db1 su: failed",
		"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xffK": fallback,
	} {
		if got := generic.Describe(nil, []byte(body)).Title; got != want {
			t.Errorf("%.40q: got %q, want %q", body, got, want)
		}
	}
}

func TestDistinctDeliveryIDsStayDistinct(t *testing.T) {
	idOf := func(id string) string { return generic.Describe(headers("Idempotency-Key", id), nil).DeliveryID }
	long := strings.Repeat("x", 200)
	seen := map[string]bool{}
	for _, id := range []string{"", "a", "a\x00", "a\xff", "a\xfe", "a\uFFFD", long, long + "1", long + "2", idOf(long + "1")} {
		got := idOf(id)
		if seen[got] || len(got) > 200 || !printable(got) || got != idOf(id) {
			t.Errorf("%.20q became %q", id, got)
		}
		seen[got] = true
	}
	if idOf("") != "" {
		t.Error("made an id up")
	}
	for _, name := range []string{"Idempotency-Key", "X-Delivery-Id", "Webhook-Id", "X-GitHub-Delivery", "X-Gitea-Delivery"} {
		if got := generic.Describe(headers(name, "d1"), nil).DeliveryID; got != "d1" {
			t.Errorf("%s gave %q", name, got)
		}
	}
}

// Recursion would overflow the stack here, and quadratic work would never end.
func TestHugeBodies(t *testing.T) {
	slow.Test(t, "it needs megabytes of data")
	h := headers("Content-Type", formType, "X-GitHub-Event", "pull_request_review_thread")
	for _, c := range [][2]string{
		{"", "["}, {"", `{"a":`}, {`{"pull_request":`, "["}, {`{"thread":{"comments":`, "["},
		{`{"changes":`, `{"old_issue":`}, {`{"title":"`, `\\`}, {"", "a=&"}, {`payload={"a":`, "["},
	} {
		body := append([]byte(c[0]), bytes.Repeat([]byte(c[1]), 25<<20/len(c[1]))...)
		payload, _ := github.Payload(h, body)
		for _, s := range sources {
			checkStorable(t, s.Describe(h, payload))
		}
	}
}

// Each of a sender's own members is made deep, and long. A megabyte is enough
// for quadratic work not to end.
func TestHugeMembers(t *testing.T) {
	slow.Test(t, "it needs megabytes of data")
	for _, c := range samples {
		for end := range len(c.body) {
			if open := c.body[end]; open == '[' || open == '{' && end > 0 {
				for _, filler := range []string{"[", `{"id":1,"username":"head"},`} {
					body := []byte(c.body[:end+1] + strings.Repeat(filler, 1<<18/len(filler)))
					checkStorable(t, c.source.Describe(c.header, body))
				}
			}
		}
	}
}

func checkStorable(t *testing.T, f Facts) {
	t.Helper()
	if f.Title == "" || utf8.RuneCountInString(f.Title) > 200 || utf8.RuneCountInString(f.Kind) > maxKind || len(f.DeliveryID) > 200 ||
		len(f.Subject) > maxSubject || len(f.Authors) > maxAuthors+1 {
		t.Errorf("out of bounds: %+v", f)
	}
	for _, s := range append([]string{f.DeliveryID, f.Kind, f.Action, f.Subject, f.Title, f.Sender, f.URL}, f.Authors...) {
		if !printable(s) {
			t.Errorf("unclean: %q", s)
		}
	}
}

func FuzzDescribe(f *testing.F) {
	f.Add("pull_request", pullRequestPayload())
	f.Add("push", []byte(`{"ref":"refs/tags/v1","commits":[{"author":{"username":"a"}}],"sender":{"login":"a\u0000"}}`))
	f.Add("", []byte(`{"type":"t","title":"plain"}`))
	f.Add(strings.Repeat("\xff", 300), []byte("[1] words"))
	for _, c := range samples {
		f.Add(c.kind, []byte(c.body))
	}
	f.Fuzz(func(t *testing.T, event string, body []byte) {
		h := headers()
		for _, name := range describedHeaders {
			h.Set(name, event)
		}
		for _, s := range sources {
			buffer := bytes.Clone(body)
			got := s.Describe(h, buffer)
			clear(buffer)
			if want := s.Describe(h, body); !reflect.DeepEqual(got, want) {
				t.Errorf("%s: reusing the buffer changed %+v to %+v", s.Name, want, got)
			}
			checkStorable(t, got)
		}
	})
}
