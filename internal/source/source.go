// Package source knows each kind of sender: how it proves a delivery, and what
// the delivery says about itself. It does no I/O and reads no clock.
//
// A new sender is one file that fills in a Source, and an entry in sources.
package source

import (
	"errors"
	"net/http"
	"time"

	"github.com/tidwall/gjson"
)

// Source is one kind of sender.
type Source struct {
	// Name is the source_type that users give.
	Name string
	// NeedsActors is set where strangers can write text that the sender passes
	// on, so that a webhook has to say whom it trusts.
	NeedsActors bool

	// These three are nil for a sender that does not sign.
	newSecret   func() string
	checkSecret func(secret string) error
	verify      func(h http.Header, secret string, now time.Time, body []byte) error

	// describe may return text that is unclean, unbounded or part of payload.
	describe func(h http.Header, payload string) Facts
	// origin is nil for a sender whose payloads have no known shape.
	origin func(payload gjson.Result) Origin
}

var sources = []*Source{&generic, &github, &standard}

// Lookup returns the source with the given name.
func Lookup(name string) (*Source, bool) {
	for _, s := range sources {
		if s.Name == name {
			return s, true
		}
	}
	return nil, false
}

// Names lists the sources in alphabetical order.
func Names() []string {
	names := make([]string, len(sources))
	for i, s := range sources {
		names[i] = s.Name
	}
	return names
}

// Signed reports whether the sender signs its deliveries. If it does not, the
// webhook's URL is its only secret.
func (s *Source) Signed() bool { return s.verify != nil }

// NewSecret returns a random signing secret in the form that the sender
// expects, or "" if it does not sign.
func (s *Source) NewSecret() string {
	if !s.Signed() {
		return ""
	}
	return s.newSecret()
}

// CheckSecret says why a secret that a user supplied cannot be used. The caller
// trims it first.
func (s *Source) CheckSecret(secret string) error {
	if !s.Signed() {
		return errors.New("a " + s.Name + " webhook takes no signing secret, because its URL is the secret; leave it out")
	}
	return s.checkSecret(secret)
}

// Verify checks the signature over the body as it arrived. It passes everything
// from a source that does not sign. The error is safe to show to the sender.
func (s *Source) Verify(h http.Header, secret string, now time.Time, body []byte) error {
	if !s.Signed() {
		return nil
	}
	return s.verify(h, secret, now, body)
}
