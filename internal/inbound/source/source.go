// Package source knows each kind of sender: how it proves a delivery, and what
// the delivery says about itself. It does no I/O and reads no clock.
//
// A new sender is one file that fills in a Source, and an entry in sources.
package source

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/inbound/brief"
)

// Source is one kind of sender.
type Source struct {
	// Name is the source_type that users give.
	Name string
	// Label is the name in a sentence, such as GitHub.
	Label string
	// Advice is one sentence on where the URL and the secret go in the sender's
	// settings.
	Advice string
	// KindHeader carries the event type. It is empty if the body does.
	KindHeader string
	// NeedsActors is set where strangers can write text that the sender passes
	// on, so that a webhook has to say whom it trusts.
	NeedsActors bool
	// Open is set if the source stands for any number of senders, whose payloads have
	// no known shape. Whoever has the secret can name any subject, so each webhook's are kept apart.
	Open bool
	// Dictates is set if the sender chooses the secret, often only once it has
	// been given the URL.
	Dictates bool
	// IDLasts, if it is set, is how long a delivery id marks a repeat, because
	// another event may come with the same one later.
	IDLasts time.Duration
	// Retries is how long the sender goes on trying a delivery that fails. It is zero
	// if it does not or, as for a source that stands for any sender, may not.
	Retries time.Duration
	// Brief is the paths that an agent needs to start: what people wrote, who,
	// where, and what to check out. It has no text that trust lets by unchecked.
	Brief *brief.Shape

	alias  string
	naming naming
	events eventNames
	// status answers an accepted delivery, if 202 will not do.
	status int
	// proofHeader is the header that a webhook's owner named for the signature.
	proofHeader string

	// newSecret is nil if the sender dictates the secret, and all three are nil
	// if the URL is the secret.
	newSecret   func() string
	checkSecret func(secret string) error
	verify      func(h http.Header, secret string, now time.Time, body []byte) error
	// hasToken is set for a sender that may send the secret itself in place of a
	// signature.
	hasToken func(h http.Header, secret string) bool

	// describe may return text that is unclean, unbounded or part of payload. It
	// reads only headers that KeptHeaders keeps.
	describe func(h http.Header, payload string) Facts
	// excerpt finds what was written. It is nil for a sender whose payloads have no known shape.
	excerpt func(payload gjson.Result) string
}

var sources = []*Source{&cairn, &generic, &gitea, &github, &gitlab, &anySigned, &linear, &sentry, &shopify, &slack, &standard, &stripe}

// Lookup returns the source with the given name or alias.
func Lookup(name string) (*Source, bool) {
	for _, s := range sources {
		if name != "" && (s.Name == name || s.alias == name) {
			return s, true
		}
	}
	return nil, false
}

// Names lists the sources in alphabetical order, without their aliases.
func Names() []string {
	names := make([]string, len(sources))
	for i, s := range sources {
		names[i] = s.Name
	}
	return names
}

// SecretInURL reports whether the webhook's URL is its only secret.
func (s *Source) SecretInURL() bool { return s.verify == nil }

// Signed reports whether every accepted delivery was signed. Otherwise a token
// is enough, in the URL or in a header.
func (s *Source) Signed() bool { return !s.SecretInURL() && s.hasToken == nil }

// NewSecret returns a random secret in the form that the sender expects, or ""
// if the URL is the secret or the sender dictates it.
func (s *Source) NewSecret() string {
	if s.newSecret == nil {
		return ""
	}
	return s.newSecret()
}

// CheckSecret says why a secret that a user supplied cannot be used. The caller
// trims it first.
func (s *Source) CheckSecret(secret string) error {
	if s.SecretInURL() {
		return errors.New("a " + s.Name + " webhook takes no signing secret, because its URL is the secret; leave it out")
	}
	return s.checkSecret(secret)
}

// Verify checks the proof that came with the body as it arrived. signed is true
// if that was a signature, not a mere token. It passes everything if the URL is
// the secret.
//
// An error's text is one of a fixed set and holds nothing from the request, so
// it is safe to store and to show to anyone.
func (s *Source) Verify(h http.Header, secret string, now time.Time, body []byte) (signed bool, err error) {
	if s.SecretInURL() {
		return false, nil
	}
	if secret == "" {
		return false, errors.New("the webhook has no signing secret yet; give it the one that " + s.Label + " shows")
	}
	err = s.verify(h, secret, now, body)
	if err == nil {
		return true, nil
	}
	if s.hasToken != nil && s.hasToken(h, secret) {
		return false, nil
	}
	return false, err
}

// Reply is the answer to an accepted delivery.
type Reply struct {
	Status int
	// Own is set if the sender needs Body, which is plain text and may be empty,
	// in place of the usual receipt.
	Own  bool
	Body []byte
	// Header is set for a challenge that is answered in a header.
	Header http.Header
}

// Reply returns the answer to a delivery that Describe gave f for.
func (s *Source) Reply(f Facts) Reply {
	return Reply{Status: cmp.Or(s.status, http.StatusAccepted), Own: f.ownReply, Body: []byte(f.reply)}
}
