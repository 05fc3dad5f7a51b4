package signature

import (
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	reference "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"pgregory.net/rapid"
)

func TestNewSecretIsPaddedBase64Of32Bytes(t *testing.T) {
	secret := NewSecret()
	encoded, ok := strings.CutPrefix(secret, "whsec_")
	key, err := base64.StdEncoding.DecodeString(encoded)
	if !ok || err != nil || len(key) != 32 || secret == NewSecret() {
		t.Errorf("got %q: %v", secret, err)
	}
}

func TestAgreesWithTheReferenceLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		id := rapid.StringMatching(`[\w-]{1,40}`).Draw(t, "id")
		body := rapid.SliceOf(rapid.Byte()).Draw(t, "body")
		secrets, now, h := []string{NewSecret(), NewSecret()}, time.Now(), http.Header{}
		if err := Sign(h, secrets, id, now, body); err != nil {
			t.Fatal(err)
		}
		var theirs []string
		for _, secret := range secrets {
			ref, err := reference.NewWebhook(secret)
			if err != nil {
				t.Fatal(err)
			}
			if err := ref.Verify(body, h); err != nil {
				t.Fatalf("the reference refused ours: %v", err)
			}
			sig, _ := ref.Sign(id, now, body)
			theirs = append(theirs, sig)
		}
		if got, want := h.Get("webhook-signature"), strings.Join(theirs, " "); got != want {
			t.Fatalf("signed %q, want %q", got, want)
		}
		for _, family := range []string{"webhook-", "svix-"} {
			h := http.Header{}
			h.Set(family+"id", id)
			h.Set(family+"timestamp", strconv.FormatInt(now.Unix(), 10))
			h.Set(family+"signature", "v1a,b3RoZXI= "+strings.Join(theirs, " "))
			if err := Verify(h, secrets[1], now, body); err != nil || MessageID(h) != id {
				t.Fatalf("%s: id %q, %v", family, MessageID(h), err)
			}
		}
	})
}

func TestVerifyNamesTheCause(t *testing.T) {
	secret, now, body := NewSecret(), time.Unix(1_800_000_000, 0), []byte("{}")
	for _, c := range []struct {
		name, header, value string
		skew                time.Duration
		want                string
	}{
		{name: "oldest", skew: -5 * time.Minute},
		{name: "newest", skew: 5 * time.Minute},
		{name: "stale", skew: -301 * time.Second, want: "old"},
		{name: "early", skew: 301 * time.Second, want: "ahead"},
		{"no id", "webhook-id", "", 0, "webhook-id header is missing"},
		{"no time", "webhook-timestamp", "", 0, "webhook-timestamp header is missing"},
		{"no signature", "webhook-signature", "", 0, "webhook-signature header is missing"},
		{"time in words", "webhook-timestamp", "noon", 0, "Unix time"},
		{"least time", "webhook-timestamp", "-9223372036854775808", 0, "old"},
		{"greatest time", "webhook-timestamp", "9223372036854775807", 0, "ahead"},
		{"changed time", "webhook-timestamp", "1800000001", 0, "matches"},
		{"changed id", "webhook-id", "msg_2", 0, "matches"},
		{"empty signature", "webhook-signature", "v1,", 0, "matches"},
	} {
		h := http.Header{}
		if err := Sign(h, []string{secret}, "msg_1", now.Add(c.skew), body); err != nil {
			t.Fatal(err)
		}
		if c.header != "" {
			h.Set(c.header, c.value)
		}
		err := Verify(h, secret, now, body)
		if (err == nil) != (c.want == "") || err != nil && (!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), secret[6:])) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
		if Verify(h, NewSecret(), now, body) == nil || Verify(h, secret, now, []byte("{} ")) == nil {
			t.Errorf("%s: accepted another secret or body", c.name)
		}
	}
}

func TestAReplayCannotChooseItsID(t *testing.T) {
	secret, now, signed := NewSecret(), time.Now(), http.Header{}
	if err := Sign(signed, []string{secret}, "msg_1", now, nil); err != nil {
		t.Fatal(err)
	}
	h := http.Header{
		"Svix-Id": signed["Webhook-Id"], "Svix-Timestamp": signed["Webhook-Timestamp"], "Svix-Signature": signed["Webhook-Signature"],
		"Webhook-Id": {"msg_2"},
	}
	if err := Verify(h, secret, now, nil); err != nil || MessageID(h) != "msg_1" {
		t.Errorf("id %q, %v", MessageID(h), err)
	}
}

func TestSignSetsNothingOnError(t *testing.T) {
	for id, secrets := range map[string][]string{"a": nil, "b": {NewSecret(), "!"}, "c.d": {NewSecret()}, "": {NewSecret()}} {
		h := http.Header{}
		if err := Sign(h, secrets, id, time.Now(), nil); err == nil || len(h) > 0 {
			t.Errorf("id %q: headers %v, error %v", id, h, err)
		}
	}
}

func TestCheckSecret(t *testing.T) {
	good := NewSecret()
	for _, secret := range []string{good, " " + good + "\n", good[6:], strings.TrimRight(good, "=")} {
		if err := CheckSecret(secret); err != nil {
			t.Errorf("%q: %v", secret, err)
		}
	}
	for _, secret := range []string{"", "whsec_", "whsec_c2hvcnQ=", "not base64 at all, sadly", strings.Repeat("A", 400)} {
		if CheckSecret(secret) == nil {
			t.Errorf("%q was accepted", secret)
		}
	}
}

func FuzzVerify(f *testing.F) {
	f.Add(NewSecret(), "msg_1", "1800000000", "v1,AAAA v2,", []byte("{}"))
	f.Fuzz(func(t *testing.T, secret, id, timestamp, sig string, body []byte) {
		now := time.Unix(1_800_000_000, 0)
		h := http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {timestamp}, "Webhook-Signature": {sig}}
		if Verify(h, secret, now, body) == nil {
			t.Error("accepted a made-up signature")
		}
		if Sign(h, []string{secret}, id, now, body) == nil {
			if err := Verify(h, secret, now, body); err != nil {
				t.Error(err)
			}
		}
	})
}
