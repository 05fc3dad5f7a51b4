// Package signature signs and verifies messages as Standard Webhooks defines:
// an HMAC-SHA256 of the id, the timestamp and the body, joined by dots.
package signature

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// headerSet names the three headers of a message.
type headerSet struct{ id, timestamp, signature string }

var (
	standardHeaders = headerSet{"Webhook-Id", "Webhook-Timestamp", "Webhook-Signature"}
	svixHeaders     = headerSet{"Svix-Id", "Svix-Timestamp", "Svix-Signature"}
)

// ErrMismatch is the one refusal of Verify that depends on the body.
var ErrMismatch = errors.New("no v1 signature matches; check that the sender has this secret and that nothing changes the body on the way")

// Sign sets the three headers on h, with one signature for each secret, in
// order. After an error h is unchanged.
func Sign(h http.Header, secrets []string, id string, now time.Time, body []byte) error {
	if len(secrets) == 0 {
		return errors.New("there is no secret to sign with")
	}
	// A dot in the id would let the signed text be split in a second way.
	if id == "" || strings.Contains(id, ".") {
		return errors.New("a message id must be non-empty and hold no dot")
	}
	timestamp := strconv.FormatInt(now.Unix(), 10)
	signatures := make([]string, len(secrets))
	for i, secret := range secrets {
		key, err := decodeSecret(secret)
		if err != nil {
			return err
		}
		signatures[i] = compute(key, id, timestamp, body)
	}
	h.Set(standardHeaders.id, id)
	h.Set(standardHeaders.timestamp, timestamp)
	h.Set(standardHeaders.signature, strings.Join(signatures, " "))
	return nil
}

// Verify accepts a message if one of its signatures was made with secret and
// its timestamp is within five minutes of now. The error repeats neither the
// secret nor the sender's text.
func Verify(h http.Header, secret string, now time.Time, body []byte) error {
	key, err := decodeSecret(secret)
	if err != nil {
		return err
	}
	names := headersOf(h)
	for _, name := range []string{names.signature, names.id, names.timestamp} {
		if h.Get(name) == "" {
			return fmt.Errorf("the %s header is missing; check that the sender signs as Standard Webhooks defines", strings.ToLower(name))
		}
	}
	timestamp := h.Get(names.timestamp)
	if err := CheckTimestamp(timestamp, now); err != nil {
		return err
	}
	want := []byte(compute(key, h.Get(names.id), timestamp, body))
	for _, line := range h.Values(names.signature) {
		for got := range strings.FieldsSeq(line) {
			if hmac.Equal([]byte(got), want) {
				return nil
			}
		}
	}
	return ErrMismatch
}

// MessageID returns the id that Verify covers. Reading any other header would
// let a replay pass as a new message by adding an unsigned id.
func MessageID(h http.Header) string {
	return h.Get(headersOf(h).id)
}

func headersOf(h http.Header) headerSet {
	if h.Get(standardHeaders.signature) == "" && h.Get(svixHeaders.signature) != "" {
		return svixHeaders
	}
	return standardHeaders
}

func compute(key []byte, id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
