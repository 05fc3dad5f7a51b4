package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/tidwall/gjson"

	httpclient "github.com/switchboard/switchboard/internal/client/remote"
	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/transport/api"
)

// callTimeout outlasts the longest waiting claim.
const callTimeout = 2 * time.Minute

// client calls one server's operator API.
type client struct {
	base, key string
	// keyFrom is the variable or the folder that the key came from.
	keyFrom string
	// team, if set, goes with every operation that takes one.
	team string
}

// fetch calls an operation, and returns its result both decoded and as it came.
func fetch[Out any](r *run, operation string, in any) (out Out, raw []byte, err error) {
	if raw, err = r.server.call(r.cmd.Context(), operation, in); err != nil {
		return out, nil, err
	}
	return out, raw, jsonv1.Unmarshal(raw, &out) // several times as fast as encoding/json with a payload
}

// show calls an operation and prints its result.
func show[Out any](r *run, operation string, in any, human func(*screen, Out)) error {
	raw, err := r.server.call(r.cmd.Context(), operation, in)
	if err != nil {
		return err
	}
	return printJSON(r, raw, human)
}

// confirm calls an operation whose result says nothing, and prints a sentence in its place.
func confirm(r *run, operation string, in any, format string, args ...any) error {
	return show(r, operation, in, func(s *screen, _ struct{}) { s.line(format, args...) })
}

// call runs the catalog's operation of that name on in, its input type.
func (c *client) call(ctx context.Context, operation string, in any) ([]byte, error) {
	request, err := c.request(ctx, operation, in)
	if err != nil {
		return nil, err
	}
	response, body, err := httpclient.Fetch(request, callTimeout, math.MaxInt64) //nolint:bodyclose // Fetch closes it
	if err != nil {
		return nil, c.unanswered(err)
	}
	body = bytes.TrimSpace(body)
	if response.StatusCode < 300 && jsonv1.Valid(body) && body[0] == '{' {
		return body, nil
	}
	return nil, c.refused(response, body)
}

// request puts each field of in where the operation's route wants it: in the
// path, else in the query of a GET or the body of anything else.
func (c *client) request(ctx context.Context, operation string, in any) (*http.Request, error) {
	catalog := op.Catalog(op.Parts{})
	o := catalog[slices.IndexFunc(catalog, func(o *op.Op) bool { return o.Name == operation })]
	args, err := op.ParseArgs(encode(in))
	if err != nil {
		return nil, err
	}
	if c.team != "" && o.Role != "" {
		args.Set("team", c.team)
	}
	path, query := o.Path, url.Values{}
	for name, raw := range args {
		if slot := "{" + name + "}"; strings.Contains(o.Path, slot) {
			value := strings.TrimSpace(gjson.ParseBytes(raw).String())
			// Neither can stand for a name in a path. It is not repeated, since a pasted URL may hold a secret.
			if strings.Trim(value, ".") == "" || strings.Contains(value, "/") {
				return nil, usageError("that is neither an id nor a slug nor a name; the list commands show them")
			}
			path = strings.Replace(path, slot, url.PathEscape(value), 1)
			delete(args, name)
		} else if o.Method == http.MethodGet {
			query.Set(name, gjson.ParseBytes(raw).String())
		}
	}
	var body []byte
	if o.Method != http.MethodGet && len(args) > 0 {
		body = encode(args)
	}
	request, err := httpclient.NewRequest(ctx, o.Method, c.base+api.Path+path, c.key, body)
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = query.Encode()
	return request, nil
}

func (c *client) unanswered(err error) error {
	if e, ok := errors.AsType[*net.OpError](err); ok && e.Op == "dial" {
		return fmt.Errorf("no server answers at %s (%w); start it with 'switchboard serve', or check %s", c.base, e.Err, urlVariable)
	}
	return fmt.Errorf("no answer from %s (%w); check the server and %s, and look before you repeat a change", c.base, err, urlVariable)
}

// flagsFor translates the API's fields that a flag does not simply spell.
var flagsFor = map[string]string{
	"trusted_actors":    "--trust LOGIN or --trust-all",
	"source_type":       "--source",
	"target_queue":      "--queue",
	"signing_secret":    "--secret-file",
	"ignore_actors":     "--ignore-actors",
	"event_id":          "--event",
	"kind":              "--kind",
	"lease_token":       "--lease-token",
	"lease_ttl_seconds": "--lease",
	"wait_seconds":      "--wait",
	"usage.cost_usd":    "--cost",
	"delay_seconds":     "--delay",

	"account_key":        "the URL after --gotify, --ntfy, --apprise or --cairn",
	"login":              "--ask-login or --login-file",
	"cairn_connection":   "--cairn",
	"options.topic":      "--topic",
	"options.tag":        "--tag",
	"options.priorities": "--priority",
	"options.types":      "--type",
	"options.config_key": "what 'sink add' asks for, or --ask-key of 'sink change' and 'sink set'",
}

func (c *client) refused(response *http.Response, body []byte) error {
	var problem fault.Problem
	_ = json.Unmarshal(body, &problem) // anything else leaves the code empty
	switch {
	case response.StatusCode/100 == 3:
		return fmt.Errorf("%s redirects, and your key is not sent on; set %s to the server's final address", c.base, urlVariable)
	case problem.Code == "":
		return fmt.Errorf("%s answered with status %d, but not as Switchboard does; check %s and any proxy on the way",
			c.base, response.StatusCode, urlVariable)
	case problem.Code == fault.Unauthorized:
		return fault.New(problem.Code, "%s does not know the API key in %s; set %s to a live one. For a lost key, the operator runs 'switchboard admin key add NAME'",
			c.base, c.keyFrom, keyVariable)
	}
	message := oneLine(problem.Detail)
	if flag := flagsFor[strings.TrimPrefix(problem.Field, "webhook.")]; flag != "" {
		message += "\nOn the command line that is " + flag + "."
	}
	return &fault.Error{Code: problem.Code, Field: problem.Field, Message: message}
}
