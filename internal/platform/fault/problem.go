package fault

import (
	"encoding/json"
	"net/http"
	"strconv"
	"time"
)

// Problem is an Error as HTTP carries it (RFC 9457).
type Problem struct {
	Title  string `json:"title" doc:"The status in words."`
	Status int    `json:"status"`
	Detail string `json:"detail" doc:"What went wrong, and what to do next."`
	Code   Code   `json:"code" doc:"The stable code for programs."`
	Field  string `json:"field,omitempty" doc:"The input that was refused, such as rules[2].expr, if it was one."`
}

var statuses = map[Code]int{
	InvalidArgument: http.StatusBadRequest,
	Unauthorized:    http.StatusUnauthorized,
	Forbidden:       http.StatusForbidden,
	NotFound:        http.StatusNotFound,
	Conflict:        http.StatusConflict,
	CeilingExceeded: http.StatusConflict,
	ForbiddenScheme: http.StatusBadRequest,
	TooLarge:        http.StatusRequestEntityTooLarge,
	RateLimited:     http.StatusTooManyRequests,
	Unavailable:     http.StatusServiceUnavailable,
	Internal:        http.StatusInternalServerError,
}

// Status is the error's in HTTP.
func (e *Error) Status() int { return statuses[e.Code] }

// Problem returns the error as it is sent.
func (e *Error) Problem() Problem {
	return Problem{http.StatusText(e.Status()), e.Status(), e.Message, e.Code, e.Field}
}

// Write answers a request with the error.
func (e *Error) Write(w http.ResponseWriter) {
	if e.RetryAfter > 0 {
		seconds := (e.RetryAfter + time.Second - 1) / time.Second
		w.Header().Set("Retry-After", strconv.Itoa(int(seconds)))
	}
	if e.Code == Unauthorized && w.Header().Get("WWW-Authenticate") == "" {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	e.Problem().write(w)
}

func (p Problem) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p)
}

// WrongMethod answers a request whose path is known but whose method is not.
func WrongMethod(w http.ResponseWriter, allowed string) {
	w.Header().Set("Allow", allowed)
	Problem{Title: "Method Not Allowed", Status: http.StatusMethodNotAllowed, Detail: "this URL takes " + allowed, Code: InvalidArgument}.write(w)
}
