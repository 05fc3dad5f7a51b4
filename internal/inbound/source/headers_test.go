package source

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestKeptHeadersHoldNoCredentials(t *testing.T) {
	h := headers("Idempotency-Key", "k1", "Accept", "a", "Accept", "b", "User-Agent", "x\x00\xff\"",
		"X-Came-From", "/in/sbw_123", "X-Escaped", "%2Fin%2Fsbw%5F123", "X-Split", "sb\x00w_123", "X-Upstream", "Bearer abc")
	for _, name := range []string{
		"Authorization", "Proxy-Authorization", "Cookie", "X-Hub-Signature-256", "Svix-Signature", "X-Gitlab-Token", "X-Api-Key",
		"Apikey", "X-Client-Secret", "X-Password", "Cf-Access-Jwt-Assertion", "X-Shopify-Hmac-Sha256", "X-Amzn-Oidc-Data",
		"X-Original-URI", "X-Original-URL", "X-Forwarded-Uri", "Referer", "X-Envoy-Original-Path", "X-Replaced-Path",
	} {
		h.Set(name, "hidden")
	}
	want := `{"accept":"a, b","idempotency-key":"k1","user-agent":"x` + "\uFFFD" + `\""}`
	if got := string(KeptHeaders(h)); got != want {
		t.Errorf("got %s", got)
	}
	if got := string(KeptHeaders(nil)); got != "{}" {
		t.Errorf("no headers gave %s", got)
	}
}

func FuzzKeptHeaders(f *testing.F) {
	f.Add("X-Big", strings.Repeat("語\x01", 2000), uint8(40))
	f.Add("\xff\"", "sbw_", uint8(1))
	f.Fuzz(func(t *testing.T, name, value string, count uint8) {
		h := headers()
		for i := range count {
			h.Set(fmt.Sprint(name, i), value)
		}
		got := KeptHeaders(h)
		if len(got) > 8<<10 || !json.Valid(got) || !utf8.Valid(got) || strings.Contains(string(got), "sbw_") {
			t.Errorf("got %d bytes: %q", len(got), got)
		}
	})
}

func BenchmarkKeptHeaders(b *testing.B) {
	h := headers("Accept", "*/*", "Content-Type", "application/json", "Content-Length", "7012", "User-Agent", "GitHub-Hookshot/044aadd",
		"X-GitHub-Delivery", "72d3162e-cc78-11e3-81ab-4c9367dc0958", "X-GitHub-Event", "pull_request", "X-GitHub-Hook-ID", "292430182",
		"X-Hub-Signature-256", "sha256="+strings.Repeat("ab", 32))
	b.ReportAllocs()
	for b.Loop() {
		KeptHeaders(h)
	}
}
