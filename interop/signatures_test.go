package interop

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"code.gitea.io/sdk/gitea"
	"codeberg.org/mvdkleijn/forgejo-sdk/forgejo/v3"
	"github.com/google/go-github/v93/github"
	"github.com/slack-go/slack"
	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"
	stripe "github.com/stripe/stripe-go/v85/webhook"
	svix "github.com/svix/svix-webhooks/go"
	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

const (
	body = `{"type":"thing.done","text":"a+b & ü 語"}` + "\n"
	// Both secrets suit every sender. Stripe must not decode them, and Svix must.
	secret      = "whsec_YSBzZWNyZXQgdGhhdCBzdWl0cyBldmVyeSBzZW5kZXI="
	otherSecret = "whsec_YW5vdGhlciBvbmUsIHdoaWNoIG5vYm9keSBob2xkcyE="
)

// scheme is how a sender signs, and its library's verdict on a delivery.
type scheme struct {
	source string
	// header holds the proof.
	header string
	// dated is set if the proof holds a time.
	dated   bool
	sign    func(secret string, at time.Time) delivery
	accepts func(d delivery) bool
}

// agree sends one good delivery and several bad ones, and wants the same verdict
// on each from the library and from the server.
func (s scheme) agree(t *testing.T) {
	t.Helper()
	now := time.Now() // the libraries check a timestamp's age by the real time
	in := open(t, s.source, secret, now)
	good := s.sign(secret, now)
	proof := good.request().Header.Get(s.header)
	cases := map[string]delivery{
		"good":           good,
		"another secret": s.sign(otherSecret, now),
		"changed body":   {good.body + "+", good.headers},
		"no proof":       good.with(s.header, ""),
		"proof cut":      good.with(s.header, proof[:len(proof)-4]),
	}
	if s.dated {
		cases["two days old"] = s.sign(secret, now.Add(-48*time.Hour))
	}
	for name, d := range cases {
		theirs, ours := s.accepts(d), in.send(d)
		if name == "good" && (!theirs || ours.Status/100 != 2 || !ours.Get("verified").Bool()) ||
			name != "good" && (theirs || ours.Status != http.StatusUnauthorized) {
			t.Errorf("%s: the library accepts it: %v; the server answers %d %s", name, theirs, ours.Status, ours.Raw)
		}
	}
}

func TestGitHub(t *testing.T) {
	for _, d := range []delivery{{body, nil}, {"payload=" + url.QueryEscape(body), []string{"Content-Type", formType}}} {
		scheme{
			source: "github", header: github.SHA256SignatureHeader,
			sign: func(secret string, _ time.Time) delivery {
				return d.with(github.EventTypeHeader, "push", github.SHA256SignatureHeader, "sha256="+hex.EncodeToString(hmacOf(secret, d.body)))
			},
			accepts: func(d delivery) bool {
				_, err := github.ValidatePayload(d.request(), []byte(secret))
				return err == nil
			},
		}.agree(t)
	}
}

func TestGiteaAndForgejo(t *testing.T) {
	for _, c := range []struct {
		source, header string
		middleware     func(secret string) func(http.Handler) http.Handler
	}{
		{"gitea", "X-Gitea-Signature", gitea.VerifyWebhookSignatureMiddleware},
		{"forgejo", "X-Forgejo-Signature", forgejo.VerifyWebhookSignatureMiddleware},
	} {
		scheme{
			source: c.source, header: c.header,
			sign: func(secret string, _ time.Time) delivery {
				return delivery{body, []string{c.header, hex.EncodeToString(hmacOf(secret, body))}}
			},
			accepts: func(d delivery) (passed bool) {
				next := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { passed = true })
				c.middleware(secret)(next).ServeHTTP(httptest.NewRecorder(), d.request())
				return passed
			},
		}.agree(t)
	}
}

// The SDK's middleware does not read forms, so the field is decoded for it.
func TestGiteaForm(t *testing.T) {
	scheme{
		source: "gitea", header: "X-Gitea-Signature",
		sign: func(secret string, _ time.Time) delivery {
			return delivery{url.Values{"payload": {body}}.Encode(), []string{"Content-Type", formType, "X-Gitea-Signature", hex.EncodeToString(hmacOf(secret, body))}}
		},
		accepts: func(d delivery) bool {
			r := d.request()
			ok, _ := gitea.VerifyWebhookSignature(secret, r.Header.Get("X-Gitea-Signature"), []byte(r.PostFormValue("payload")))
			return ok
		},
	}.agree(t)
}

// GitLab's client only reads the token. Its signatures are in TestStandard.
func TestGitLabToken(t *testing.T) {
	in := open(t, "gitlab", "", testbed.Monday)
	for _, token := range []string{in.secret, otherSecret, ""} {
		d := delivery{body, []string{"X-Gitlab-Token", token}}
		if theirs, ours := gitlab.HookEventToken(d.request()) == in.secret, in.send(d); theirs != (ours.Status == http.StatusAccepted) {
			t.Errorf("%q: the library accepts it: %v; the server answers %d", token, theirs, ours.Status)
		}
	}
}

func TestStripe(t *testing.T) {
	scheme{
		source: "stripe", header: "Stripe-Signature", dated: true,
		sign: func(secret string, at time.Time) delivery {
			signed := stripe.GenerateTestSignedPayload(&stripe.UnsignedPayload{Payload: []byte(body), Secret: secret, Timestamp: at})
			return delivery{body, []string{"Stripe-Signature", signed.Header}}
		},
		accepts: func(d delivery) bool {
			return stripe.ValidatePayload([]byte(d.body), d.request().Header.Get("Stripe-Signature"), secret) == nil
		},
	}.agree(t)
}

func TestSlack(t *testing.T) {
	scheme{
		source: "slack", header: "X-Slack-Signature", dated: true,
		sign: func(secret string, at time.Time) delivery {
			ts := strconv.FormatInt(at.Unix(), 10)
			return delivery{body, []string{"X-Slack-Request-Timestamp", ts, "X-Slack-Signature", "v0=" + hex.EncodeToString(hmacOf(secret, "v0:"+ts+":"+body))}}
		},
		accepts: func(d delivery) bool {
			verifier, err := slack.NewSecretsVerifier(d.request().Header, secret)
			if err == nil {
				_, err = verifier.Write([]byte(d.body))
			}
			return err == nil && verifier.Ensure() == nil
		},
	}.agree(t)
}

func TestStandard(t *testing.T) {
	type library interface {
		Sign(id string, at time.Time, payload []byte) (string, error)
		Verify(payload []byte, h http.Header) error
	}
	reference := func(secret string) (library, error) { return standard.NewWebhook(secret) }
	for _, c := range []struct {
		source, prefix string
		library        func(secret string) (library, error)
	}{
		{"standard", "webhook-", reference},
		{"gitlab", "webhook-", reference},
		{"svix", "svix-", func(secret string) (library, error) { return svix.NewWebhook(secret) }},
	} {
		keyed := func(secret string) library {
			l, err := c.library(secret)
			if err != nil {
				t.Fatal(err)
			}
			return l
		}
		scheme{
			source: c.source, header: c.prefix + "signature", dated: true,
			sign: func(secret string, at time.Time) delivery {
				proof, err := keyed(secret).Sign("msg_1", at, []byte(body))
				if err != nil {
					t.Fatal(err)
				}
				return delivery{body, []string{c.prefix + "id", "msg_1", c.prefix + "timestamp", strconv.FormatInt(at.Unix(), 10), c.prefix + "signature", proof}}
			},
			accepts: func(d delivery) bool { return keyed(secret).Verify([]byte(d.body), d.request().Header) == nil },
		}.agree(t)
	}
}

//go:embed verify.mjs
var verifyScript string

// nodeAccepts asks a sender's JavaScript library.
func nodeAccepts(t *testing.T, source string) func(delivery) bool {
	dir := npmDir(t)
	if _, err := exec.LookPath("node"); err != nil {
		dbtest.Lacks(t, "node")
	}
	return func(d delivery) bool {
		node := exec.CommandContext(t.Context(), "node", "--input-type=module", "--eval", verifyScript)
		var stderr bytes.Buffer
		node.Dir, node.Stderr = dir, &stderr
		node.Stdin = bytes.NewReader(testbed.Bytes(testbed.J{"source": source, "secret": secret, "body": d.body, "headers": d.request().Header}, true))
		out, err := node.Output()
		var accepted bool
		if err != nil || json.Unmarshal(out, &accepted) != nil {
			t.Fatalf("node: %v: %s%s", err, out, &stderr)
		}
		return accepted
	}
}

// Between a minute and a day the two differ on purpose: the library refuses
// Linear's own retries.
func TestLinear(t *testing.T) {
	scheme{
		source: "linear", header: "Linear-Signature", dated: true,
		sign: func(secret string, at time.Time) delivery {
			dated := fmt.Sprintf(`{"type":"Issue","data":{"title":"ü 語"},"webhookTimestamp":%d}`, at.UnixMilli())
			return delivery{dated, []string{"Linear-Signature", hex.EncodeToString(hmacOf(secret, dated))}}
		},
		accepts: nodeAccepts(t, "linear"),
	}.agree(t)
}

func TestShopify(t *testing.T) {
	scheme{
		source: "shopify", header: "X-Shopify-Hmac-Sha256",
		sign: func(secret string, _ time.Time) delivery {
			return delivery{body, []string{
				"X-Shopify-Hmac-Sha256", base64.StdEncoding.EncodeToString(hmacOf(secret, body)), "X-Shopify-Topic", "orders/create",
				"X-Shopify-Shop-Domain", "acme.example", "X-Shopify-Api-Version", "2026-01", "X-Shopify-Webhook-Id", "d1",
			}}
		},
		accepts: nodeAccepts(t, "shopify"),
	}.agree(t)
}

// These are the worked examples in each sender's documentation.
func TestPublishedVectors(t *testing.T) {
	for _, c := range []struct {
		source, secret string
		at             int64
		status         int
		delivery
	}{
		{"github", "It's a Secret to Everybody", 1_800_000_000, 202, delivery{"Hello, World!", []string{
			"X-Hub-Signature-256", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"}}},
		{"svix", "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", 1614265330, 202, delivery{`{"test": 2432232314}`, []string{
			"svix-id", "msg_p5jXN8AQM9LWM0D4loKWxJek", "svix-timestamp", "1614265330", "svix-signature", "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="}}},
		{"slack", "8f742231b10e8888abcd99yyyzzz85a5", 1531420618, 200, delivery{
			"token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V&channel_name=foobar" +
				"&user_id=U2CERLKJA&user_name=roadrunner&command=%2Fwebhook-collect&text=&response_url=https%3A%2F%2Fhooks.slack.com" +
				"%2Fcommands%2FT1DC2JH3J%2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c",
			[]string{"Content-Type", formType, "X-Slack-Request-Timestamp", "1531420618",
				"X-Slack-Signature", "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503"}}},
	} {
		in := open(t, c.source, c.secret, time.Unix(c.at, 0))
		// Slack would show the answer to a command in the channel.
		if a := in.send(c.delivery); a.Status != c.status || (a.Raw == "") != (c.source == "slack") {
			t.Errorf("%s: got %d %s", c.source, a.Status, a.Raw)
		}
		in.agent.Call("list_todos", nil).Has(testbed.J{"todos.#": 1})
	}
}
