package egress

// The classes of Error. They are few and fixed, so they can label a metric.
const (
	ClassBlockedAddress = "blocked_address" // the host has no address that may be called
	ClassBlockedScheme  = "blocked_scheme"  // not https, nor http where that is allowed
	ClassInvalidRequest = "invalid_request" // a malformed URL or method
	ClassDNS            = "dns"             // the host did not resolve
	ClassTimeout        = "timeout"         // the caller's context ended first
	ClassConnection     = "connection"      // no connection, or no HTTP answer on it
	ClassTLS            = "tls"             // the handshake failed, as with a bad certificate
)

// Error is a call that got no status. It keeps no cause, since a cause can quote
// the URL's token, an internal address or the receiver's own text.
type Error struct {
	// Class is one of the Class constants.
	Class string
	// Advice is a fixed text about the URL, which is set if the guard refused it.
	Advice string
}

func (e *Error) Error() string { return e.Class }

// Retryable reports whether the same call could succeed later. It is false when
// the guard refused it.
func (e *Error) Retryable() bool {
	return e.Class != ClassBlockedAddress && e.Class != ClassBlockedScheme && e.Class != ClassInvalidRequest
}
