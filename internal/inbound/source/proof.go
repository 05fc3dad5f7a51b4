package source

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/signature"
)

const maxDigests = 8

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
	// hash is SHA-256 if it is nil.
	hash func() hash.Hash
	// several is set if the header may list digests with commas, as it does while a sender changes its secret.
	several bool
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
	newHash := sh.hash
	if newHash == nil {
		newHash = sha256.New
	}
	mac := hmac.New(newHash, []byte(secret))
	offered := sh.digests(value, mac.Size())
	if offered == nil {
		return fmt.Errorf("the %s header is not %s; check that the sender has a secret and is the kind that the webhook was made for", sh.name, sh.form(mac.Size()))
	}
	mac.Write([]byte(lead))
	mac.Write(body)
	want := mac.Sum(nil)
	if !slices.ContainsFunc(offered, func(got []byte) bool { return hmac.Equal(got, want) }) {
		return errMismatch
	}
	return nil
}

// digests returns those in the header's value that are well formed.
func (sh signatureHeader) digests(value string, size int) (found [][]byte) {
	decode := hex.DecodeString
	if sh.base64 {
		decode = base64.StdEncoding.DecodeString
	}
	entries := []string{value}
	if sh.several {
		entries = strings.SplitN(value, ",", maxDigests)
	}
	for _, entry := range entries {
		encoded, hasPrefix := strings.CutPrefix(strings.TrimSpace(entry), sh.prefix)
		if got, err := decode(strings.TrimSpace(encoded)); hasPrefix && err == nil && len(got) == size {
			found = append(found, got)
		}
	}
	return found
}

// form completes "the header is not".
func (sh signatureHeader) form(size int) string {
	form := fmt.Sprint(2*size, " hex digits")
	if sh.base64 {
		form = fmt.Sprint(size, " bytes in base64")
	}
	if sh.prefix != "" {
		form = sh.prefix + " followed by " + form
	}
	return form
}

func missingHeader(name string) error {
	return fmt.Errorf("the %s header is missing; check that the sender has a secret and is the kind that the webhook was made for", name)
}

// IsMismatch reports whether a refusal's text is that of a well-formed signature of
// another body. Each sender checks that before anything else that is in the body.
func IsMismatch(refusal string) bool {
	return refusal == errMismatch.Error() || refusal == signature.ErrMismatch.Error()
}
