package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/tidwall/gjson"
)

// agent is an MCP client on a connection of its own.
type agent struct {
	*wire
	head             []byte // up to the value of Content-Length
	calls            int
	message, request []byte
}

func dialAgent(ctx context.Context, addr string, e vended) (*agent, error) {
	w, err := dial(ctx, addr)
	return &agent{wire: w, head: fmt.Appendf(nil, "POST /mcp/%s HTTP/1.1\r\n"+
		"Host: %s\r\n"+
		"User-Agent: bench\r\n"+
		"Accept: application/json, text/event-stream\r\n"+
		"Accept-Encoding: gzip\r\n"+
		"Authorization: Bearer %s\r\n"+
		"Content-Type: application/json\r\n"+
		"Mcp-Protocol-Version: 2025-11-25\r\n"+
		"Content-Length: ", e.Slug, addr, e.Token)}, err
}

// call returns the answer from where its structured result begins. That is
// valid until the next call.
func (a *agent) call(tool, arguments string) ([]byte, error) {
	a.calls++
	a.message = fmt.Appendf(a.message[:0], `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"%s","arguments":%s}}`, a.calls, tool, arguments)
	a.request = strconv.AppendInt(append(a.request[:0], a.head...), int64(len(a.message)), 10)
	a.request = append(append(a.request, "\r\n\r\n"...), a.message...)
	answer, err := a.exchange(a.request, http.StatusOK)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", tool, err)
	}
	// In the result's text, which may come first, every quote is escaped. The
	// search is for a rare letter, since quotes are everywhere.
	_, result, ok := bytes.Cut(answer, []byte(`Content":`))
	if !ok {
		return nil, fmt.Errorf("%s answered %.300s", tool, answer)
	}
	return result, nil
}

// lease is a claimed todo.
type lease struct {
	todoID, token string
	// size is that of the result, which carries the payload.
	size int
}

// claimNext returns an empty lease if nothing came.
func (a *agent) claimNext(arguments string) (lease, error) {
	result, err := a.call("claim_next", arguments)
	if err != nil || gjson.GetBytes(result, "empty").Bool() {
		return lease{}, err
	}
	l := lease{todoID: gjson.GetBytes(result, "todo.id").Str, size: len(result)}
	if _, rest, ok := bytes.Cut(result, []byte(`lease_token":`)); ok { // sparing gjson the walk over the payload
		l.token = gjson.ParseBytes(rest).Str
	}
	if l.todoID == "" || l.token == "" {
		return l, fmt.Errorf("claim_next answered %.300s", result)
	}
	return l, nil
}

// mustClaim is claimNext where there has to be a todo.
func (a *agent) mustClaim(arguments string) (lease, error) {
	l, err := a.claimNext(arguments)
	if err == nil && l.todoID == "" {
		err = errors.New("claim_next found no todo")
	}
	return l, err
}

// end calls complete or fail, with any more arguments, and checks the todo's new state.
func (a *agent) end(l lease, tool, more, state string) error {
	_, err := a.ended(l, tool, more, state)
	return err
}

// ended is end for a caller who wants the todo.
func (a *agent) ended(l lease, tool, more, state string) ([]byte, error) {
	result, err := a.call(tool, `{"id":"`+l.todoID+`","lease_token":"`+l.token+`"`+more+`}`)
	if err == nil && gjson.GetBytes(result, "state").Str != state {
		err = fmt.Errorf("%s answered %.300s", tool, result)
	}
	return result, err
}

// work claims and completes todos until ctx ends, and calls done after each.
// No claim may be smaller than the least payload.
func work(ctx context.Context, addr string, e vended, leastPayload int, done func()) error {
	a, err := dialAgent(ctx, addr, e)
	if err != nil {
		return err
	}
	defer a.close()
	for {
		l, err := a.claimNext(`{"wait_seconds":30,"inline_bytes":65536}`)
		switch {
		case err != nil:
			return err
		case l.todoID == "":
			continue
		case l.size < leastPayload:
			return fmt.Errorf("the claim of %s has %d bytes, which is too few for its payload", l.todoID, l.size)
		}
		if err := a.end(l, "complete", "", "done"); err != nil {
			return err
		}
		done()
	}
}
