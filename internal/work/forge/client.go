// Package forge calls GitHub and Gitea with an owner's token: to keep webhooks
// there in step with ours, to have failed deliveries sent again, and on behalf of agents.
package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/alert/connection"
	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

const (
	callTimeout = 20 * time.Second
	maxJSON     = 4 << 20
)

// Client calls the forge of one connection. It takes paths and never URLs, and
// follows no redirect, so the token goes nowhere else.
type Client struct {
	connection.Opened
	http  *egress.Client
	clock clockwork.Clock
}

// NewClient refuses a connection that is not to a forge.
func NewClient(c connection.Opened, through *egress.Client, clock clockwork.Clock) (*Client, error) {
	if c.Service.API == nil {
		return nil, fault.Invalid("forge.connection", "the connection %s is of the kind %s, not github or gitea", c.Name, c.Kind)
	}
	return &Client{c, through, clock}, nil
}

// IsGitHub is false for Gitea and Forgejo.
func (c *Client) IsGitHub() bool { return c.Service == &sink.GitHub }

// Permission is what a token needs for a call, in each forge's words.
type Permission struct{ GitHub, Gitea string }

// Call is one request.
type Call struct {
	// Path is under the API's root. It starts with a slash, and the caller escapes its parts.
	Method, Path string
	// Needs is named if the forge refuses.
	Needs Permission
	// In is sent as JSON, and the answer is decoded into Out. Either may be nil.
	In, Out any
	// Accept and MaxBody are for an answer that is not JSON. See egress.Response.Cut.
	Accept  string
	MaxBody int64
}

// Do makes the call. Unless the status is 2xx the error is a *fault.Error that is
// safe to show, and the response still has the status, or 0 if none came.
func (c *Client) Do(ctx context.Context, call Call) (res egress.Response, err error) {
	req := egress.Request{
		Method: call.Method, URL: c.Service.API(c.AccountKey) + call.Path, Header: sink.ForgeHeader(c.Account), MaxBody: cmp.Or(call.MaxBody, maxJSON),
	}
	req.Header.Set("Accept", cmp.Or(call.Accept, "application/json"))
	if call.In != nil {
		req.Header.Set("Content-Type", "application/json")
		if req.Body, err = json.Marshal(call.In); err != nil {
			return res, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	res, err = c.http.Do(ctx, req)
	switch {
	case err != nil:
		return res, c.unreached(err)
	case res.Status < http.StatusOK || res.Status >= http.StatusMultipleChoices:
		return res, c.refusal(call, res)
	case call.Out != nil && json.Unmarshal(res.Body, call.Out) != nil:
		return res, fault.New(fault.Unavailable, "the server of the connection %s does not answer as %s's API does; check its URL", c.Name, c.label())
	}
	return res, nil
}

func (c *Client) label() string {
	if c.IsGitHub() {
		return "GitHub"
	}
	return "Gitea"
}
