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

// Write answers a request with the error.
func (e *Error) Write(w http.ResponseWriter) { e.write(w, e.Status()) }

func (e *Error) write(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "application/problem+json")
	if e.RetryAfter > 0 {
		seconds := (e.RetryAfter + time.Second - 1) / time.Second
		w.Header().Set("Retry-After", strconv.Itoa(int(seconds)))
	}
	if e.Code == Unauthorized && w.Header().Get("WWW-Authenticate") == "" {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(Problem{http.StatusText(status), status, e.Message, e.Code})
}

// WrongMethod answers a request whose path is known but whose method is not.
func WrongMethod(w http.ResponseWriter, allowed string) {
	w.Header().Set("Allow", allowed)
	New(InvalidArgument, "this URL takes %s", allowed).write(w, http.StatusMethodNotAllowed)
}
