// Package fault holds the errors that callers are meant to read: a stable code
// and a message that says what to do next. Any other error is internal, and
// its text goes to the log alone.
package fault

import (
	"errors"
	"fmt"
	"log/slog"
	"time"
)

// Code is the part of an error that programs may rely on.
type Code string

// The codes. Unauthorized and TooLarge occur only over HTTP, before an
// operation runs.
const (
	InvalidArgument Code = "invalid_argument"
	Unauthorized    Code = "unauthorized"
	Forbidden       Code = "forbidden"
	NotFound        Code = "not_found"
	Conflict        Code = "conflict"
	CeilingExceeded Code = "ceiling_exceeded"
	ForbiddenScheme Code = "forbidden_scheme"
	TooLarge        Code = "too_large"
	RateLimited     Code = "rate_limited"
	Unavailable     Code = "unavailable"
	Internal        Code = "internal"
)

// Error is a refusal that is safe to show to whoever made the call.
type Error struct {
	Code    Code
	Message string
	// Field is the input that was refused, such as rules[2].expr, if it was one.
	Field string
	// RetryAfter, if set, is how long the caller should wait.
	RetryAfter time.Duration
	// Cause is for the log. Public removes it.
	Cause error
}

func (e *Error) Error() string {
	if e.Cause != nil {
		return string(e.Code) + ": " + e.Cause.Error()
	}
	return string(e.Code) + ": " + e.Message
}

func (e *Error) Unwrap() error { return e.Cause }

// New returns an Error with a formatted message.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// InField returns an Error about one field, whose name starts the message.
func InField(code Code, field, format string, args ...any) *Error {
	return &Error{Code: code, Field: field, Message: field + ": " + fmt.Sprintf(format, args...)}
}

// Invalid refuses the value of one field.
func Invalid(field, format string, args ...any) *Error {
	return InField(InvalidArgument, field, format, args...)
}

// Missing is the one answer for an id that is unknown and for one that belongs
// to somebody else. It leaves the id out, so the two cannot be told apart.
func Missing(thing string) *Error {
	return New(NotFound, "no such %s", thing)
}

// Is reports whether err carries the code.
func Is(err error, code Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}

// InvalidField returns the field whose value err refuses, or "".
func InvalidField(err error) string {
	if e, ok := errors.AsType[*Error](err); ok && e.Code == InvalidArgument {
		return e.Field
	}
	return ""
}

// Public returns what the caller may see of err, and logs what they may not.
func Public(log *slog.Logger, call string, err error) *Error {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		e = &Error{Code: Internal, Message: "the server failed; its log has the cause", Cause: err}
	}
	if e.Cause != nil {
		log.Error("call failed", "call", call, "error", e.Cause)
	}
	return &Error{Code: e.Code, Message: e.Message, Field: e.Field, RetryAfter: e.RetryAfter}
}
