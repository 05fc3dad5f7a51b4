package egress

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestParseCIDRs(t *testing.T) {
	got, err := ParseCIDRs(" 10.1.2.3/8,127.0.0.1 ,,\n::1 ::ffff:192.168.0.1")
	if err != nil || fmt.Sprint(got) != "[10.0.0.0/8 127.0.0.1/32 ::1/128 192.168.0.1/32]" {
		t.Errorf("got %v, %v", got, err)
	}
	for _, entry := range []string{"localhost", "10.0.0.0/33", "127.1", "127.0.0.1:80", "fe80::1%eth0"} {
		if _, err := ParseCIDRs("10.0.0.0/8," + entry); err == nil || !strings.Contains(err.Error(), entry) {
			t.Errorf("%s: %v", entry, err)
		}
	}
}

func TestRedact(t *testing.T) {
	for in, want := range map[string]string{
		"https://h.test/a@b":        "https://h.test/a@b",
		"https://h.test/a?k=v#f":    "https://h.test/a?redacted",
		"https://h.test/a#f?k=v":    "https://h.test/a#redacted",
		"https://u:p@h.test/%zz?k=": "https://redacted@h.test/%zz?redacted",
	} {
		if got := Redact(in); got != want {
			t.Errorf("Redact(%q) = %q", in, got)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	const longest = 9223372036 * time.Second
	for value, want := range map[string]time.Duration{
		"0": 0, " 120 ": 2 * time.Minute, "9223372037": longest, strings.Repeat("9", 40): longest,
		"Sat, 02 Jan 2027 12:00:30 GMT": 30 * time.Second, "Fri, 01 Jan 2027 12:00:00 GMT": 0,
	} {
		if got, ok := RetryAfter(http.Header{"Retry-After": {value}}, now); !ok || got != want {
			t.Errorf("%q: got %v, %v", value, got, ok)
		}
	}
	for _, value := range []string{"", "-1", "soon", "1e3"} {
		if got, ok := RetryAfter(http.Header{"Retry-After": {value}}, now); ok {
			t.Errorf("%q: got %v", value, got)
		}
	}
}

func FuzzURL(f *testing.F) {
	for _, seed := range []string{"HTTPS://Hook.Test:8443/a%2Fb?k=v#f", "http://[fe80::1%25eth0]/", "https://0x7f.1", "https://u@h"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rawURL string) {
		if strings.HasSuffix(Redact(rawURL+"?hush"), "hush") {
			t.Error("the query shows")
		}
		first, refused := parseTarget(rawURL, true)
		if refused != nil {
			return
		}
		stored := first.url.String()
		again, refused := parseTarget(stored, true)
		if refused != nil || again.host != first.host || again.port != first.port || again.literal != first.literal {
			t.Errorf("stored as %q, it reads as %+v, %v", stored, again, refused)
		}
	})
}

func FuzzParseCIDRs(f *testing.F) {
	f.Add("10.1.2.3/8, ::ffff:1.2.3.4/100 ::1")
	f.Fuzz(func(t *testing.T, list string) {
		parsed, _ := ParseCIDRs(list)
		for _, p := range parsed {
			if !p.IsValid() || p != p.Masked() || p.Addr().Is4In6() {
				t.Errorf("got %v", p)
			}
		}
	})
}

func FuzzRetryAfter(f *testing.F) {
	f.Add("99999999999")
	f.Add("Fri, 31 Dec 9999 23:59:59 GMT")
	f.Fuzz(func(t *testing.T, value string) {
		if wait, _ := RetryAfter(http.Header{"Retry-After": {value}}, time.Unix(1_800_000_000, 0)); wait < 0 {
			t.Errorf("got %v", wait)
		}
	})
}
