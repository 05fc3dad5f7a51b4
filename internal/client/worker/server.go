package worker

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http/httptrace"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/client/remote"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/wire"
)

// Server is the way to one endpoint's todos. An error that may pass is remote.Passing.
type Server interface {
	fmt.Stringer
	Call(ctx context.Context, operation string, in any) ([]byte, error)
	// Claim calls claim_next. When enough ends, it has the server answer at once,
	// and still reads that answer, which may bring a todo.
	Claim(ctx, enough context.Context, in wire.NextInput) ([]byte, error)
	// Verbs returns what the endpoint is granted.
	Verbs(ctx context.Context) ([]string, error)
	// List calls list_todos for the endpoint.
	List(ctx context.Context, in listInput) ([]byte, error)
}

// ask repeats a call until it is answered or ctx ends, and decodes the answer.
func ask(ctx context.Context, s Server, operation string, in, out any) error {
	return persist(ctx, longestRetry/4, func() error {
		try, cancel := context.WithTimeout(ctx, 2*answerTime)
		defer cancel()
		raw, err := s.Call(try, operation, in)
		if err != nil {
			return err
		}
		return json.Unmarshal(raw, out)
	})
}

// partsAtOnce is how many parts of payloads may be on their way. Escaped, and given twice, each can take megabytes.
const partsAtOnce = 2

// paced is a Server on which runs take turns to read their payloads.
type paced struct {
	Server
	turns chan struct{}
}

func (p paced) Call(ctx context.Context, operation string, in any) ([]byte, error) {
	if operation == "read_payload" {
		select {
		case p.turns <- struct{}{}:
			defer func() { <-p.turns }()
		case <-ctx.Done():
			return nil, fault.New(fault.Unavailable, "other runs are reading their payloads; try again")
		}
	}
	return p.Server.Call(ctx, operation, in)
}

// Token is the Server for the endpoint's own token, over MCP.
type Token struct {
	*remote.Endpoint
	checked bool
}

// Claim first checks the grants, so that no todo is claimed that can't be read, ended or given back.
func (a *Token) Claim(ctx, enough context.Context, in wire.NextInput) ([]byte, error) {
	if !a.checked {
		granted, err := a.Tools(ctx)
		if err != nil {
			return nil, err
		}
		missing := slices.DeleteFunc([]string{"claim_next", "heartbeat", "complete", "fail", "release", "read_payload"}, func(verb string) bool { return slices.Contains(granted, verb) })
		if len(missing) > 0 {
			return nil, fault.New(fault.Forbidden, "a worker needs verbs that this endpoint lacks (%s); have its owner grant the group \"work\"", strings.Join(missing, ", "))
		}
		a.checked = true
	}
	return a.Wait(ctx, enough.Done(), "claim_next", in)
}

// Verbs asks afresh, since grants change at once.
func (a *Token) Verbs(ctx context.Context) ([]string, error) { return a.Tools(ctx) }

// List needs a verb that a worker may lack.
func (a *Token) List(ctx context.Context, in listInput) ([]byte, error) {
	return a.Call(ctx, "list_todos", in)
}

// Owner is the Server for the owner's API key, over the API.
type Owner struct {
	URL, Endpoint string
	// API calls an operation. It returns a *fault.Error only for the server's own refusal.
	API func(ctx context.Context, operation string, in any) ([]byte, error)
}

func (o Owner) String() string { return o.URL }

// Call calls an operation.
func (o Owner) Call(ctx context.Context, operation string, in any) ([]byte, error) {
	if message, ok := in.(wire.NotifyInput); ok { // the one call of a run's that names no todo in its route
		message.Endpoint = o.Endpoint
		in = message
	}
	raw, err := o.API(ctx, operation, in)
	if _, refused := errors.AsType[*fault.Error](err); err != nil && !refused {
		err = fault.New(fault.Unavailable, "%v", err)
	}
	return raw, err
}

// Verbs returns those of the endpoint, although its owner may call any.
func (o Owner) Verbs(ctx context.Context) ([]string, error) {
	var e struct{ Verbs []string }
	err := ask(ctx, o, "get_endpoint", wire.EndpointRef{Endpoint: o.Endpoint}, &e)
	return e.Verbs, err
}

// List leaves out the owner's other endpoints.
func (o Owner) List(ctx context.Context, in listInput) ([]byte, error) {
	in.Endpoint = o.Endpoint
	return o.Call(ctx, "list_todos", in)
}

// Claim calls off a wait by closing the sending half of the connection, since
// the API has no message for it. A proxy may take that for hanging up.
func (o Owner) Claim(ctx, enough context.Context, in wire.NextInput) ([]byte, error) {
	in.Endpoint = o.Endpoint
	if in.WaitSeconds > 0 {
		forget := func() bool { return false }
		defer func() { forget() }()
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
			forget()
			forget = context.AfterFunc(enough, func() { closeWrite(got.Conn) })
		}})
	}
	return o.Call(ctx, "claim_next", in)
}

func closeWrite(conn net.Conn) {
	if secure, ok := conn.(*tls.Conn); ok && secure.ConnectionState().NegotiatedProtocol == "h2" {
		return // heartbeats share it
	}
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite() // at worst the claim is dropped a little later
	}
}
