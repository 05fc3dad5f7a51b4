package source

import (
	"bytes"
	"encoding/json"
	"net/url"
	"testing"
	"unicode/utf8"
)

const formType = "application/x-www-form-urlencoded"

func TestAFormBecomesJSON(t *testing.T) {
	h := headers("Content-Type", "Application/X-WWW-Form-URLEncoded ; charset=utf-8")
	for body, want := range map[string]string{
		"title=Disk+full&n=12345678901234567890":                   `{"title":"Disk full","n":"12345678901234567890"}`,
		"title=raw words; <b>&flag&":                               `{"title":"raw words; <b>","flag":""}`,
		"tag[]=a&x=&tag[]=b":                                       `{"tag[]":["a","b"],"x":""}`,
		"a=%00%22%5C%0A%E8%AA%9E":                                  `{"a":"\u0000\"\\\n語"}`,
		"payload=words":                                            `{"payload":"words"}`,
		"payload=%7B%7D&other=1":                                   `{"payload":"{}","other":"1"}`,
		"payload=" + url.QueryEscape(string(pullRequestPayload())): string(pullRequestPayload()),
	} {
		if got, derived := github.Payload(h, []byte(body)); string(got) != want || !derived {
			t.Errorf("%.40q: got %.80s, %v", body, got, derived)
		}
	}
}

func TestAnythingElseStaysTheBody(t *testing.T) {
	for _, body := range []string{
		"", `{"url":"x?a=b&c=d"}`, "\uFEFF {\"a\":\"b=c\"}", `["a=b"]`, `"a=b"`, `<a b="c"/>`,
		"plain words", "word", "job failed with exit=1", "https://example.com/?a=b", "=== report ===",
		"done=95%", "a=%ff", "a=\xff", "a=\x00\x01",
	} {
		if got, derived := generic.Payload(headers("Content-Type", formType), []byte(body)); string(got) != body || derived {
			t.Errorf("%q became %q", body, got)
		}
	}
	for _, contentType := range []string{"", "text/plain", "application/json"} {
		if got, derived := generic.Payload(headers("Content-Type", contentType), []byte("a=b")); string(got) != "a=b" || derived {
			t.Errorf("as %q it became %q", contentType, got)
		}
	}
}

func FuzzPayload(f *testing.F) {
	f.Add([]byte("a=1&a=%00&b"))
	f.Add([]byte("payload=%7B%22a%22%3A1%7D"))
	f.Fuzz(func(t *testing.T, body []byte) {
		h := headers("Content-Type", formType)
		got, derived := generic.Payload(h, body)
		if derived && (!json.Valid(got) || !utf8.Valid(got)) || !derived && !bytes.Equal(got, body) {
			t.Errorf("got %q, %v", got, derived)
		}
		if utf8.Valid(body) {
			var fields map[string]string
			got, _ := generic.Payload(h, []byte("v="+url.QueryEscape(string(body))))
			if err := json.Unmarshal(got, &fields); err != nil || fields["v"] != string(body) {
				t.Errorf("a value came back as %s, %v", got, err)
			}
		}
	})
}
