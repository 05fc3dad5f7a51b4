package source

import (
	"cmp"
	"net/http"
	"regexp"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// Request is a delivery as it came, once it is verified.
type Request struct {
	Method   string
	Header   http.Header
	RawQuery string
	Body     []byte
}

// Reading is all that is kept of a request, and what it says.
type Reading struct {
	// Headers and Query are JSON objects without credentials. Query is nil if there is none.
	Headers, Query []byte
	// Payload is the body itself, unless Derived is set.
	Payload []byte
	Derived bool
	Facts   Facts
	Reply   Reply
	// Warnings say what could not be taken as the sender may have meant it.
	Warnings []string
}

// Read is what a delivery and its dry run share. The result may point into r.Body.
func (s *Source) Read(r Request) Reading {
	kept := r.Header
	if s.proofHeader != "" && keptName(s.proofHeader) != "" {
		kept = r.Header.Clone()
		kept.Del(s.proofHeader)
	}
	read := Reading{Headers: KeptHeaders(kept)}
	read.Payload, read.Derived = s.Payload(r.Header, r.Body)
	if s.SecretInURL() {
		query := parseQuery(r.RawQuery)
		read.Query, read.Warnings = keptQuery(query)
		if h, found := s.handshakeOf(r, query); found {
			read.Facts, read.Warnings = Facts{Handshake: true, Title: "Handshake: " + h.what}, nil
			read.Reply = Reply{Status: http.StatusOK, Own: true, Body: []byte(h.body), Header: h.header}
			return read
		}
	}
	if s.Open {
		read.Warnings = append(read.Warnings, bodyWarnings(r.Header, read)...)
	}
	read.Facts = s.DescribeWith(r.Header, read.Query, read.Payload)
	read.Reply = s.Reply(read.Facts)
	return read
}

// DescribeWith is Describe for a delivery that may have a query.
func (s *Source) DescribeWith(h http.Header, query, payload []byte) Facts {
	f := s.Describe(h, payload)
	if query != nil && f.Title == untitled {
		f.Title = cmp.Or(queryTitle(text.View(query), len(payload) > 0), untitled)
	}
	return f
}

// bodyWarnings says why a body gives rules and agents no fields, if it seems meant to.
func bodyWarnings(h http.Header, read Reading) []string {
	doc := text.Body(read.Payload)
	switch {
	case !read.Derived && hasType(h, multipartForm):
		return []string{"the body is kept as it came, since it is no whole multipart form with the boundary in Content-Type, or is too large as JSON"}
	case !read.Derived && (!utf8.ValidString(doc) || looksBinary(doc[:min(len(doc), 16)])):
		return []string{"the body is kept as bytes, since it is not UTF-8 text; if it is text, name its charset in Content-Type"}
	case !read.Derived && isForm(h) && formStart.MatchString(doc[:min(len(doc), 200)]):
		return []string{"the body is kept as text, since it is no well-formed form; escape % and & in its values, as curl's --data-urlencode does, and name any charset but UTF-8"}
	case doc != "" && (firstByte(doc) == '{' || hasType(h, "application/json")) && !jsontext.Value(bytesOf(doc)).IsValid(lenient...):
		return []string{"the body is kept as text, since it is not valid JSON; look for a comment, a comma too many, NaN or a quote that is not escaped"}
	}
	return nil
}

// formStart tells a form from the other things that curl -d labels as one.
var formStart = regexp.MustCompile(`^\w[\w.%\[\]-]*=`)

// lenient takes what rules and agents read as JSON.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
