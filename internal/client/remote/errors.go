package remote

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

// Passing reports whether the same call may succeed later.
func Passing(err error) bool {
	return fault.Is(err, fault.Unavailable) || fault.Is(err, fault.RateLimited) || fault.Is(err, fault.Internal)
}

// Unanswered explains an error of Client. The result is Passing.
func (e *Endpoint) Unanswered(err error) *fault.Error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return e.fault(fault.Unavailable, "no answer from %s (%v); check the server and %s", e.URL, err, URLVariable)
}

// Refused explains an answer whose status is not a success. One that is not
// Switchboard's is Passing, since proxies say all kinds of things during a restart.
func (e *Endpoint) Refused(response *http.Response, body []byte) *fault.Error {
	var problem fault.Problem
	_ = json.Unmarshal(body, &problem) // anything else leaves the code empty
	switch {
	case response.StatusCode/100 == 3:
		return e.fault(fault.Unavailable, "%s redirects, and the token is not sent on; set %s to the final address", e.URL, URLVariable)
	case problem.Code == "" || problem.Status != response.StatusCode:
		return e.foreign(response.StatusCode)
	case problem.Code == fault.Unauthorized:
		return e.fault(problem.Code, "%s does not take the token in %s; check both, and that the endpoint is not revoked or its token replaced",
			e.URL, TokenVariable)
	case problem.Code == fault.NotFound:
		return e.fault(problem.Code, "%s is not an endpoint's MCP URL; check %s", e.URL, URLVariable)
	}
	return e.fault(problem.Code, "%s", problem.Detail)
}

// toolError explains an answer to a call that holds no result.
func (e *Endpoint) toolError(tool string, body []byte) *fault.Error {
	answer := gjson.ParseBytes(body)
	if refusal := answer.Get("result._meta." + wire.RefusalKey); refusal.Get("code").Str != "" {
		return e.fault(fault.Code(refusal.Get("code").Str), "%s", refusal.Get("detail").Str)
	}
	if refusal := answer.Get("error.message"); refusal.Exists() && answer.Get("jsonrpc").Exists() {
		return e.fault(fault.InvalidArgument, "%s refuses to call %s: %s", e.URL, tool, refusal.Str)
	}
	return e.foreign(http.StatusOK)
}

func (e *Endpoint) foreign(status int) *fault.Error {
	return e.fault(fault.Unavailable, "%s answered with status %d, but not as Switchboard does; check %s and any proxy on the way",
		e.URL, status, URLVariable)
}

// fault makes a message fit for a log, whatever the far end echoed.
func (e *Endpoint) fault(code fault.Code, format string, args ...any) *fault.Error {
	message := fmt.Sprintf(format, args...)
	if e.Token != "" {
		message = strings.ReplaceAll(message, e.Token, "…")
	}
	return &fault.Error{Code: code, Message: text.Line(message, 1000)}
}
