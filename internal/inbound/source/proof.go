package source

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/signature"
)

var errMismatch = errors.New("the signature does not match; check that the sender has this webhook's secret and that nothing changes the body on the way")

func newLiteralSecret() string { return secret.NewToken("sbs") }

// checkLiteralSecret checks a secret whose own bytes are the key. There is no
// least length, because the sender may have been given it long ago.
func checkLiteralSecret(secret string) error {
	if secret == "" || len(secret) > 1024 || !printable(secret) || secret != strings.TrimSpace(secret) {
		return errors.New("the secret must be one line of 1 to 1024 bytes, with no space around it")
	}
	return nil
}

// digest is the HMAC-SHA256 of lead and then body, keyed with the secret's own
// bytes.
func digest(secret, lead string, body []byte) []byte {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(lead))
	mac.Write(body)
	return mac.Sum(nil)
}

// signatureHeader is a header that holds one digest, in hex unless it says
// otherwise.
type signatureHeader struct {
	name, prefix string
	base64       bool
}

// verify is the whole check for a sender that signs the body and no time. Only
// the delivery id then stops a repeat.
func (sh signatureHeader) verify(h http.Header, secret string, _ time.Time, body []byte) error {
	return sh.check(h, secret, "", body)
}

func (sh signatureHeader) check(h http.Header, secret, lead string, body []byte) error {
	value := h.Get(sh.name)
	if value == "" {
		return missingHeader(sh.name)
	}
	decode, form := hex.DecodeString, "64 hex digits"
	if sh.base64 {
		decode, form = base64.StdEncoding.DecodeString, "32 bytes in base64"
	}
	encoded, hasPrefix := strings.CutPrefix(value, sh.prefix)
	got, err := decode(encoded)
	if !hasPrefix || err != nil || len(got) != sha256.Size {
		if sh.prefix != "" {
			form = sh.prefix + " followed by " + form
		}
		return fmt.Errorf("the %s header is not %s; check that the sender has a secret and is the kind that the webhook was made for", sh.name, form)
	}
	if !hmac.Equal(got, digest(secret, lead, body)) {
		return errMismatch
	}
	return nil
}

func missingHeader(name string) error {
	return fmt.Errorf("the %s header is missing; check that the sender has a secret and is the kind that the webhook was made for", name)
}

// IsMismatch reports whether a refusal's text is that of a well-formed signature of
// another body. Each sender checks that before anything else that is in the body.
func IsMismatch(refusal string) bool {
	return refusal == errMismatch.Error() || refusal == signature.ErrMismatch.Error()
}
