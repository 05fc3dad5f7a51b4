package source

import (
	"cmp"
	"crypto/sha1" //nolint:gosec // some senders sign with nothing else, and collisions do not break an HMAC
	"crypto/sha256"
	"crypto/sha512"
	"hash"
	"net/http"
	"regexp"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

// anySigned takes deliveries from anything that signs its body. Each webhook says how, through With.
var anySigned = Source{
	Name:        "hmac",
	Open:        true,
	Label:       "Any sender that signs",
	Advice:      "Give the sender the URL and the secret; if it shows a secret of its own, give that one to the webhook instead.",
	events:      anyEventNames,
	newSecret:   newLiteralSecret,
	checkSecret: checkLiteralSecret,
	verify:      signatureHeader{name: "Signature"}.verify, // until With gives the webhook's own
	describe:    describeAny,
	excerpt:     anyExcerpt,
	Brief:       genericBrief,
}

// Signature is how a sender signs its body, with the secret's own bytes as the key.
type Signature struct {
	Header    string `json:"header,omitempty" maxLength:"100" doc:"Required. The header that holds the signature, such as X-Hub-Signature."`
	Algorithm string `json:"algorithm,omitempty" enum:"sha256,sha1,sha512" doc:"The HMAC's hash. The default is sha256."`
	Encoding  string `json:"encoding,omitempty" enum:"hex,base64" doc:"The default is hex."`
	Prefix    string `json:"prefix,omitempty" maxLength:"100" doc:"What comes before the digest, such as sha256=."`
}

// String is the header as a sender would write it, in outline. It is empty for nil.
func (sig *Signature) String() string {
	if sig == nil {
		return ""
	}
	return sig.Header + ": " + sig.Prefix + "<HMAC-" + strings.ToUpper(sig.Algorithm) + " of the body, in " + sig.Encoding + ">"
}

var (
	hashes     = map[string]func() hash.Hash{"sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}
	headerName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)
)

// TakesSignature reports whether each webhook has to say how its sender signs.
func (s *Source) TakesSignature() bool { return s.Name == anySigned.Name }

// CheckSignature returns sig in the form to store, which is nil for a source that has its own.
func (s *Source) CheckSignature(sig *Signature) (*Signature, error) {
	given := *cmp.Or(sig, &Signature{})
	checked := Signature{
		Header: strings.TrimSuffix(strings.TrimSpace(given.Header), ":"), Prefix: strings.TrimSpace(given.Prefix),
		Algorithm: cmp.Or(given.Algorithm, "sha256"), Encoding: cmp.Or(given.Encoding, "hex"),
	}
	switch {
	case !s.TakesSignature() && given == Signature{}:
		return nil, nil
	case !s.TakesSignature():
		return nil, fault.Invalid("signature", "goes only with the source hmac; leave it out for %s", s.Name)
	case !headerName.MatchString(checked.Header):
		return nil, fault.Invalid("signature.header", "required for hmac: the name alone of the header that holds the signature, such as X-Hub-Signature")
	case hashes[checked.Algorithm] == nil:
		return nil, fault.Invalid("signature.algorithm", "must be sha256, sha1 or sha512")
	case checked.Encoding != "hex" && checked.Encoding != "base64":
		return nil, fault.Invalid("signature.encoding", "must be hex or base64")
	case !printable(checked.Prefix):
		return nil, fault.Invalid("signature.prefix", "must be one line, such as sha256=")
	}
	return &checked, nil
}

// With returns the source as one webhook has it. It takes what CheckSignature
// returned, and the status for an accepted delivery or 0.
func (s *Source) With(sig *Signature, status int) *Source {
	if sig == nil && status == 0 {
		return s
	}
	own := *s
	own.status = status
	if sig != nil {
		own.proofHeader = sig.Header
		own.verify = signatureHeader{
			name: http.CanonicalHeaderKey(sig.Header), prefix: sig.Prefix, base64: sig.Encoding == "base64",
			hash: hashes[sig.Algorithm], several: !strings.Contains(sig.Prefix, ","),
		}.verify
	}
	return &own
}
