package main

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"slices"
	"text/template"
)

const (
	signingSecret = "a-secret-for-the-benchmark-only"
	// corpusSize payloads are far more than one commit holds, so that no
	// contender gains from compressing equal bodies together.
	corpusSize = 1024
)

//go:embed *.tmpl
var templates embed.FS

// events are the kinds of payload. A push is whole, and compresses as GitHub's
// real payloads of this size do. A pull request is cut down to the same size and
// is mostly prose and hashes, so it takes nearly twice the space to store.
var events = []string{"push", "pull_request"}

// corpus is what every contender is sent. It is the same in every run.
type corpus struct {
	event    string
	payloads []payload
	logins   []string // every sender and author
	// subjectless is set if no payload has a subject. Otherwise each has its own,
	// unless spread is set: then each delivery is stamped with one of that many.
	subjectless bool
	spread      int
}

type payload struct {
	body            []byte
	signature       string // X-Hub-Signature-256
	legacySignature string // X-Hub-Signature, which GitHub still sends
}

// templateInput is a template's input: the values that it uses more than once,
// and a source for the rest.
type templateInput struct {
	Action, Branch        string
	Number                int
	Owner, Author, Sender account
	Repo                  repository
	Rand                  random
}

type account struct {
	Login, NodeID, Type string
	ID                  int
}

type repository struct {
	Name, NodeID, Description, CreatedAt string
	ID                                   int
}

func newCorpus(event string) (*corpus, error) {
	return render(event, func(*templateInput) {})
}

// render lets adjust change each payload's input.
func render(event string, adjust func(*templateInput)) (*corpus, error) {
	tmpl, err := template.ParseFS(templates, event+".tmpl")
	if err != nil {
		return nil, err
	}
	c := corpus{event: event}
	r := newRandom()
	owner := account{Login: "acme", NodeID: r.NodeID("O"), Type: "Organization", ID: r.Int(1e8)}
	members := make([]account, 20)
	for i := range members {
		login := "member-" + r.SHA()[:6]
		members[i] = account{Login: login, NodeID: r.NodeID("U"), Type: "User", ID: r.Int(1e8)}
		c.logins = append(c.logins, login)
	}
	repos := make([]repository, 8)
	for i := range repos {
		repos[i] = repository{Name: r.slug(2), NodeID: r.NodeID("R"), Description: r.Words(10), CreatedAt: r.Time(), ID: r.Int(1e9)}
	}

	for i := range corpusSize {
		var indented, body bytes.Buffer
		input := templateInput{
			Action: pick(r, []string{"opened", "reopened", "ready_for_review"}),
			Branch: r.slug(3),
			Number: 1000 + i,
			Owner:  owner,
			Author: pick(r, members),
			Sender: pick(r, members),
			Repo:   pick(r, repos),
			Rand:   r,
		}
		adjust(&input)
		if err := tmpl.Execute(&indented, input); err != nil {
			return nil, err
		}
		if err := json.Compact(&body, indented.Bytes()); err != nil {
			return nil, fmt.Errorf("the payload template: %w", err)
		}
		c.payloads = append(c.payloads, newPayload(signingSecret, body.Bytes()))
	}
	return &c, nil
}

// subjectKeys are the members from which each event's subject is read, with a
// name of the same length that means nothing.
var subjectKeys = map[string][2]string{"push": {`"ref":`, `"rev":`}, "pull_request": {`"number":`, `"serial":`}}

// withoutSubjects returns the same payloads, but for the name of that one member.
func (c corpus) withoutSubjects() *corpus {
	key := subjectKeys[c.event]
	c.subjectless, c.payloads = true, slices.Clone(c.payloads)
	for i, p := range c.payloads {
		c.payloads[i] = newPayload(signingSecret, bytes.ReplaceAll(p.body, []byte(key[0]), []byte(key[1])))
	}
	return &c
}

// wrongSubject is true, in SQL, of a delivery's event that lacks the subject it should have, or the reverse.
func (c *corpus) wrongSubject() string {
	return fmt.Sprintf("source = 'github' AND (subject = '') <> %t", c.subjectless)
}

// label names the payloads in a verdict.
func (c *corpus) label() string {
	if c.subjectless {
		return c.event + " with no subject"
	}
	return c.event
}

func (c *corpus) meanSize() int {
	total := 0
	for _, p := range c.payloads {
		total += len(p.body)
	}
	return total / len(c.payloads)
}

func newPayload(secret string, body []byte) payload {
	sign := func(algorithm func() hash.Hash) string {
		mac := hmac.New(algorithm, []byte(secret))
		mac.Write(body)
		return hex.EncodeToString(mac.Sum(nil))
	}
	return payload{body: body, signature: "sha256=" + sign(sha256.New), legacySignature: "sha1=" + sign(sha1.New)}
}

func (c *corpus) String() string {
	return fmt.Sprintf("%s, %.1f KB", c.label(), float64(c.meanSize())/1e3)
}
