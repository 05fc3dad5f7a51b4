package forge

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

func (c *Client) unreached(err error) error {
	if failed, ok := errors.AsType[*egress.Error](err); ok && failed.Advice != "" {
		return fault.New(fault.Unavailable, "the URL of the connection %s may not be called: %s", c.Name, failed.Advice)
	}
	return fault.New(fault.Unavailable, "%s did not answer through the connection %s (%v)", c.label(), c.Name, err)
}

// isOutage tells a failure that may pass, the forge's or ours, from the forge's own no.
func isOutage(err error) bool {
	refusal, said := errors.AsType[*fault.Error](err)
	return err != nil && (!said || refusal.Code == fault.Unavailable)
}

func (c *Client) refusal(call Call, res egress.Response) error {
	said, needs := c.said(res.Body), call.Needs.Gitea
	if c.IsGitHub() {
		needs = call.Needs.GitHub
	}
	wait := rateLimit(res, said, c.clock.Now())
	switch {
	case wait > 0:
		limited := fault.New(fault.RateLimited, "the token of the connection %s has reached %s's rate limit, for another %v", c.Name, c.label(), wait.Round(time.Second))
		limited.RetryAfter = wait
		return limited
	case res.Status < http.StatusBadRequest:
		return fault.New(fault.Conflict, "%s answered with a redirect, which the token does not follow; the repository or the server of the connection %s has moved", c.label(), c.Name)
	case res.Status == http.StatusUnauthorized:
		return fault.New(fault.Forbidden, "%s does not take the token of the connection %s; replace it with: switchboard connection rotate %[2]s", c.label(), c.Name)
	case res.Status == http.StatusForbidden:
		return fault.New(fault.Forbidden, "%s refused%s; the token of the connection %s needs %s", c.label(), said, c.Name, needs)
	case res.Status == http.StatusNotFound:
		// Forges hide what a token may not see.
		return fault.New(fault.NotFound, "%s found no such thing; check the name, and that the token of the connection %s has %s", c.label(), c.Name, needs)
	case res.Status >= http.StatusInternalServerError:
		return fault.New(fault.Unavailable, "%s failed with status %d", c.label(), res.Status)
	}
	return fault.New(fault.InvalidArgument, "%s refused with status %d%s", c.label(), res.Status, said)
}

// said quotes the start of the forge's own explanation, without the token.
func (c *Client) said(body []byte) string {
	var answer struct {
		Message string
		Errors  []struct{ Message string }
	}
	_ = json.Unmarshal(body, &answer) // whatever fits is used
	for _, e := range answer.Errors {
		answer.Message += ": " + e.Message
	}
	if answer.Message == "" {
		return ""
	}
	return fmt.Sprintf(" (%.200q)", strings.ReplaceAll(answer.Message, strings.TrimSpace(c.Account.Secret), "[token]"))
}

// rateLimit returns how long the forge wants no calls, or 0 if that is not why it refused.
func rateLimit(res egress.Response, said string, now time.Time) time.Duration {
	if res.Status != http.StatusForbidden && res.Status != http.StatusTooManyRequests {
		return 0
	}
	wait, told := egress.RetryAfter(res.Header, now)
	reset, err := strconv.ParseInt(res.Header.Get("X-Ratelimit-Reset"), 10, 64)
	switch {
	case told:
	case err == nil && res.Header.Get("X-Ratelimit-Remaining") == "0":
		wait = time.Unix(reset, 0).Sub(now)
	case res.Status == http.StatusTooManyRequests || strings.Contains(said, "rate limit"):
		wait = time.Minute
	default:
		return 0
	}
	return min(max(wait, time.Second), time.Hour)
}
