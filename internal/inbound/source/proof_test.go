package source

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/signature"
)

var (
	testNow    = time.Unix(1_800_000_000, 0)
	testSecret = "whsec_" + base64.StdEncoding.EncodeToString([]byte("a secret that suits every sender"))
)

// sign signs as the sender would. The interop module checks the same schemes
// against the senders' own code.
func sign(s *Source, secret string, at time.Time, body string) http.Header {
	sum := func(lead string) string { return hex.EncodeToString(digest(secret, lead, []byte(body))) }
	ts := strconv.FormatInt(at.Unix(), 10)
	switch s {
	case &github:
		return headers("X-Hub-Signature-256", "sha256="+sum(""))
	case &gitea:
		return headers("X-Gitea-Signature", sum(""))
	case &anySigned:
		return headers("Signature", sum(""))
	case &cairn:
		return headers("X-Cairn-Signature", "sha256="+sum(""))
	case &linear:
		return headers("Linear-Signature", sum(""))
	case &sentry:
		return headers("Sentry-Hook-Signature", sum(""))
	case &shopify:
		return headers("X-Shopify-Hmac-SHA256", base64.StdEncoding.EncodeToString(digest(secret, "", []byte(body))))
	case &stripe:
		return headers("Stripe-Signature", "t="+ts+",v1="+strings.Repeat("0", 64)+",v1="+sum(ts+".")+",v0=x")
	case &slack:
		return headers("X-Slack-Request-Timestamp", ts, "X-Slack-Signature", "v0="+sum("v0:"+ts+":"))
	}
	h := headers()
	if err := signature.Sign(h, []string{secret}, "m1", at, []byte(body)); err != nil {
		panic(err)
	}
	return h
}

func datedBody(at time.Time) string {
	return fmt.Sprintf(`{"event_id":"e1","created_at":%q,"webhookTimestamp":%d}`, at.Format(time.RFC3339Nano), at.UnixMilli())
}

func TestOnlyTheRightSignatureIsAccepted(t *testing.T) {
	for _, s := range sources {
		if s.SecretInURL() {
			continue
		}
		dated := datedBody(testNow)
		for _, body := range []string{dated, "", "plain words", `{"broken":`} {
			h := sign(s, testSecret, testNow, body)
			want := body == dated || s != &cairn
			if signed, err := s.Verify(h, testSecret, testNow, []byte(body)); signed != want || (err == nil) != want {
				t.Errorf("%s %q: got %v, %v", s.Name, body, signed, err)
			}
			if _, err := s.Verify(h, testSecret, testNow, []byte(body+" ")); err == nil {
				t.Errorf("%s took a changed body", s.Name)
			}
			if _, err := s.Verify(h, signature.NewSecret(), testNow, []byte(body)); err == nil {
				t.Errorf("%s took another secret", s.Name)
			}
		}
		if s != &standard && s != &gitlab {
			if _, err := s.Verify(sign(s, "", testNow, dated), "", testNow, []byte(dated)); err == nil {
				t.Errorf("%s took a delivery before it had a secret", s.Name)
			}
		}
	}
}

func TestReplayWindows(t *testing.T) {
	const short = 5 * time.Minute
	for s, window := range map[*Source]time.Duration{
		&stripe: short, &slack: short, &cairn: short, &standard: short, &gitlab: short, &linear: 24 * time.Hour,
	} {
		for age, want := range map[time.Duration]bool{window: true, window + time.Second: false, -short: true, -short - time.Second: false} {
			at := testNow.Add(-age)
			if _, err := s.Verify(sign(s, testSecret, at, datedBody(at)), testSecret, testNow, []byte(datedBody(at))); (err == nil) != want {
				t.Errorf("%s at the age of %v: %v", s.Name, age, err)
			}
		}
	}
}

func TestGiteaSignsTheDecodedFormField(t *testing.T) {
	const payload = `{"title":"a+b & c"}`
	form := "payload=" + url.QueryEscape(payload)
	h := headers("X-Forgejo-Signature", sign(&gitea, testSecret, testNow, payload).Get("X-Gitea-Signature"), "Content-Type", formType)
	for body, want := range map[string]bool{form: true, form + "&title=unsigned": false, form + "&" + form: false, form + "%": false} {
		if _, err := gitea.Verify(h, testSecret, testNow, []byte(body)); (err == nil) != want {
			t.Errorf("%s: %v", body, err)
		}
	}
}

func TestGitLabsTokenIsNoSignature(t *testing.T) {
	for token, want := range map[string]bool{testSecret: true, testSecret + "x": false, testSecret[:10]: false, "": false} {
		if signed, err := gitlab.Verify(headers("X-Gitlab-Token", token), testSecret, testNow, nil); signed || (err == nil) != want {
			t.Errorf("%q: got %v, %v", token, signed, err)
		}
	}
}

func TestCairnsHeaderMustRepeatTheSignedID(t *testing.T) {
	body := datedBody(testNow)
	for id, want := range map[string]bool{"e1": true, "e2": false} {
		h := sign(&cairn, testSecret, testNow, body)
		h.Set("X-Cairn-Event-Id", id)
		if _, err := cairn.Verify(h, testSecret, testNow, []byte(body)); (err == nil) != want {
			t.Errorf("%s: %v", id, err)
		}
	}
}

// Refusals are stored and shown to agents, so a stranger must not get a word in.
func FuzzVerify(f *testing.F) {
	f.Add("t=1800000000,v1=00", []byte("payload=%7B"))
	f.Add("1800000000", []byte(datedBody(testNow)))
	f.Fuzz(func(t *testing.T, value string, body []byte) {
		const mark = "MARK"
		for _, s := range sources {
			if s.SecretInURL() {
				continue
			}
			for name := range sign(s, testSecret, testNow, "") {
				for _, forged := range []string{value, mark + value, value + mark} {
					h := sign(s, testSecret, testNow, "another body"+string(body))
					h.Set(name, forged)
					h.Set("X-Gitlab-Token", mark)
					h.Set("Content-Type", formType)
					if signed, err := s.Verify(h, testSecret, testNow, body); signed || err == nil || strings.Contains(err.Error(), mark) {
						t.Errorf("%s with %s: got %v, %v", s.Name, name, signed, err)
					}
				}
			}
		}
	})
}
