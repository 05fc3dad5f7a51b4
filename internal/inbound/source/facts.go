package source

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"github.com/switchboard/switchboard/internal/platform/text"
)

const (
	maxTitle      = 200  // characters
	maxKind       = 100  // characters
	maxDeliveryID = 200  // bytes
	maxSubject    = 300  // bytes
	maxURL        = 2000 // bytes
	maxAuthors    = 100

	hashedIDPrefix = "sha256:"
	untitled       = "Webhook delivery"

	// unknownAuthor stands for text whose author the payload does not name. No
	// list of logins holds it.
	unknownAuthor = ""
)

// Facts is what a delivery says about itself. Every string is safe to store.
type Facts struct {
	// DeliveryID is the same for a repeat of the delivery, and empty if the
	// sender gave none.
	DeliveryID string
	// Kind is the sender's event type, if it has one.
	Kind string
	// Action is what happened, such as opened, if the sender says.
	Action string
	// Subject is what the delivery is about, such as github:acme/api#482. It is
	// the same for every event on that thing, and empty if there is none.
	Subject string
	// URL is the page where it happened, if the sender gives an http or https one.
	// It comes from the payload alone, so that OriginOf needs no headers.
	URL string
	// At is the sender's own time for the event, or the zero time. It tells which
	// of two deliveries about a subject is newer.
	At time.Time
	// Said marks a comment, a review or a message.
	Said bool
	// Message names one thing that was said, if the sender tells of it in several
	// deliveries: as more than one kind of event, or again when it changes.
	Message string
	// Revised marks a change to Message, or its deletion. Echo marks such a change that no person made.
	Revised, Echo bool
	// Own marks what was done by the very app that the delivery is for.
	Own bool
	// Session is the agent's session that the delivery belongs to. One subject may have several.
	Session string
	// Stop marks a person's order to end the work on Session.
	Stop bool
	// Title is one line, and never empty.
	Title string
	// Sender is who caused the event, if that is known: a login, or an id where
	// the sender has no logins.
	Sender string
	// Authors are the logins whose text the payload embeds, each once. An empty
	// entry stands for authors who are not known.
	Authors []string
	// Handshake marks a delivery that only tests the URL, and is not work.
	Handshake bool

	// otherKinds are more names for Kind, which a filter may use.
	otherKinds []string
	// senderAlias is another name for Sender, which ignoring takes and trust never does.
	senderAlias string
	// inPerson is set if Sender is a person who shares that name with their agents.
	inPerson bool
	// byClock is set if time passing caused the event, so that it has no sender.
	byClock bool
	// numbers maps a login to its user's number, as a list would hold it.
	numbers map[string]string
	// exactNames is set if letter case tells two actors apart.
	exactNames bool
	// ownReply is set if the sender needs reply in place of a receipt.
	ownReply bool
	reply    string
}

// Describe reads the facts from a delivery's headers and from what Payload
// returned. It accepts any bytes, and the result shares no memory with payload.
func (s *Source) Describe(h http.Header, payload []byte) Facts {
	f := s.describe(h, text.Body(payload))
	f.DeliveryID = storableID(f.DeliveryID)
	f.Kind = text.Line(f.Kind, maxKind)
	for i, kind := range f.otherKinds {
		f.otherKinds[i] = text.Line(kind, maxKind)
	}
	f.Action = text.Line(f.Action, maxKind)
	f.Subject = storableSubject(f.Subject)
	f.Session, f.Message = storableID(f.Session), storableID(f.Message)
	f.URL = storableURL(f.URL)
	f.exactNames = s.naming == byActorID
	f.Title = cmp.Or(titleLine(f.Title), f.Kind, untitled)
	f.Sender = strings.Clone(validLogin(f.Sender))
	f.senderAlias = strings.Clone(validLogin(f.senderAlias))
	for i, author := range f.Authors {
		f.Authors[i] = strings.Clone(author)
	}
	return f
}

// Override puts what a webhook's own expressions found in place of the usual. An empty one changes nothing.
func (f *Facts) Override(deliveryID, subject, title string) {
	f.DeliveryID = cmp.Or(storableID(deliveryID), f.DeliveryID)
	f.Subject = cmp.Or(storableSubject(strings.TrimSpace(subject)), f.Subject)
	f.Title = cmp.Or(titleLine(title), f.Title)
}

// addAuthor records one author. Past maxAuthors the rest count as unknown,
// which bounds the work and errs towards distrust.
func (f *Facts) addAuthor(login string) {
	login = validLogin(login)
	if len(f.Authors) >= maxAuthors && !slices.Contains(f.Authors, login) {
		login = unknownAuthor
	}
	f.Authors = appendNew(f.Authors, login)
}

// validLogin returns login, or "" if it cannot be one. Cleaning it instead
// could turn it into somebody else's.
func validLogin(login string) string {
	if len(login) > maxLogin || !printable(login) {
		return unknownAuthor
	}
	return login
}

// storableID hashes an id that cannot be stored as it is, since cutting or
// cleaning could merge two deliveries. An id that looks like a hash is hashed
// too, for the same reason.
func storableID(id string) string {
	if len(id) <= maxDeliveryID && printable(id) && !strings.HasPrefix(id, hashedIDPrefix) {
		return strings.Clone(id)
	}
	return hashedIDPrefix + hexDigest(id)
}

// storableSubject hashes for the same reason, and keeps the sender's name in
// front.
func storableSubject(subject string) string {
	sender, rest, _ := strings.Cut(subject, ":")
	if len(subject) <= maxSubject && printable(subject) && !strings.HasPrefix(rest, hashedIDPrefix) {
		return strings.Clone(subject)
	}
	if len(sender) > maxKind || !printable(sender) { // an extracted one may have no name in front
		sender, rest = "subject", subject
	}
	return sender + ":" + hashedIDPrefix + hexDigest(rest)
}

// storableURL leaves out a link that is too long, since it is no use once cut.
func storableURL(url string) string {
	if url == "" || len(url) > maxURL || !text.IsLink(url) {
		return ""
	}
	return strings.Clone(url)
}

// subjectOf joins a sender's name and the parts, or is empty if a part is.
func subjectOf(sender string, parts ...string) string {
	if slices.Contains(parts, "") {
		return ""
	}
	return sender + ":" + strings.Join(parts, "")
}

func hexDigest(s string) string {
	sum := sha256.Sum256(bytesOf(s))
	return hex.EncodeToString(sum[:])
}

func printable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}

// bytesOf lets a hash read s without a copy. Nothing may write to the result.
func bytesOf(s string) []byte {
	return unsafe.Slice(unsafe.StringData(s), len(s))
}
