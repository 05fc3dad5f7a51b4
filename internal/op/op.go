// Package op is the catalog of operations. Each is one function in its own
// package; here it gets a name, a route and schemas. MCP and the API are both
// made from this list, so they take the same input and give the same answers.
package op

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/account/session"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// ownersField picks an endpoint. Agents have no such choice, so tools lack it.
const ownersField = "endpoint"

// forgeField spends the owner's token, which agents may not.
const forgeField = "forge"

// Op is one operation.
type Op struct {
	// Name is the tool's name and the route's operationId.
	Name, Doc string
	// Path is under /api/v1. Each {name} in it is a field of the input.
	Method, Path string
	Status       int
	// Large is set if the input, with a payload, may be as large as an upload.
	Large bool
	// ReadOnly is set if it changes nothing.
	ReadOnly bool
	In, Out  reflect.Type

	// Role is the least that a person needs to call it for a team, or empty if it takes no team.
	Role owner.Role
	// Choices is set if two operations share the route. See or.
	Choices []*Op
	// OwnerInput and ToolInput give the schemas of what a person and an agent send.
	OwnerInput, ToolInput func() *huma.Schema

	// choose returns the one of Choices that a call is for.
	choose func(Args) *Op
	owners *owner.Owners
	run    func(context.Context, access.Caller, []byte, json.RawMessage) (any, error)
}

// define makes an Op of fn. route is a method and a path.
func define[In, Out any](name, route string, fn func(context.Context, access.Caller, In) (Out, error), doc string) *Op {
	method, path, _ := strings.Cut(route, " ")
	o := &Op{
		Name: name, Doc: doc, Method: method, Path: path, Status: http.StatusOK, ReadOnly: method == http.MethodGet,
		Role: owner.AsAdmin, In: reflect.TypeFor[In](), Out: reflect.TypeFor[Out](),
	}
	o.OwnerInput = sync.OnceValue(func() *huma.Schema { return o.InputWithout() })
	o.ToolInput = sync.OnceValue(func() *huma.Schema { return Schema(o.In, ownersField, forgeField) })
	o.run = func(ctx context.Context, who access.Caller, input []byte, payload json.RawMessage) (any, error) {
		var in In
		if err := json.Unmarshal(input, &in); err != nil {
			return nil, misfit(err)
		}
		if payload != nil {
			reflect.ValueOf(&in).Elem().FieldByName("Payload").SetBytes(payload)
		}
		return fn(ctx, who, in)
	}
	return o
}

func (o *Op) creates() *Op {
	o.Status = http.StatusCreated
	return o
}

func (o *Op) reads() *Op {
	o.ReadOnly = true
	return o
}

func (o *Op) large() *Op {
	o.Large = true
	return o
}

// IsTool reports whether the operation is a verb that an agent can have.
func (o *Op) IsTool() bool { return access.IsVerb(o.Name) }

// InputWithout is OwnerInput without the named fields.
func (o *Op) InputWithout(names ...string) *huma.Schema {
	s := Schema(o.In, names...)
	if o.Role != "" && !slices.Contains(names, teamField) {
		if s.Properties == nil {
			s.Properties = map[string]*huma.Schema{}
		}
		s.Properties[teamField] = &huma.Schema{Type: huma.TypeString, Description: teamDoc}
		s.PrecomputeMessages()
	}
	return s
}

// Call runs the operation for the caller, and returns its result as JSON.
func (o *Op) Call(ctx context.Context, who access.Caller, args Args) ([]byte, error) {
	if o.Choices != nil {
		return o.choose(args).Call(ctx, who, args)
	}
	if err := who.May(o.Name); err != nil {
		return nil, err
	}
	actor, err := o.actFor(ctx, who, args)
	if err != nil {
		return nil, err
	}
	// Only a call that finds nothing looks for a team, so a person's own work pays
	// nothing for this. A PUT may create what it does not find, so it looks first.
	var out []byte
	if o.Method != http.MethodPut {
		if out, err = o.callAs(ctx, actor, args); !fault.Is(err, fault.NotFound) {
			return out, err
		}
	}
	switch team, failed := o.teamOwning(ctx, actor, args); {
	case failed != nil:
		return nil, failed
	case team != "":
		args.Set(teamField, team)
		return o.Call(ctx, who, args)
	case err != nil:
		return nil, err
	}
	return o.callAs(ctx, actor, args)
}

func (o *Op) callAs(ctx context.Context, who access.Caller, args Args) ([]byte, error) {
	schema := o.OwnerInput
	if !who.IsOwner() {
		schema = o.ToolInput
	}
	var payload json.RawMessage
	if o.Large {
		args, payload = args.splitLarge()
	}
	input, err := args.check(schema())
	if err != nil {
		return nil, err
	}
	out, err := o.run(ctx, who, input, payload)
	if err != nil {
		return nil, err
	}
	return encode(out)
}

// encoding gives the values that encoding/json would, four times as fast with a
// payload. It leaves <, > and & alone: models read this text, and no browser does.
var encoding = jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.EscapeForJS(false),
	jsonv2.WithMarshalers(jsonv2.MarshalFunc(func(n json.Number) ([]byte, error) { return []byte(n), nil })))

func encode(v any) ([]byte, error) { return jsonv2.Marshal(v, encoding) }

// Deleted is the result of an operation that leaves nothing to show.
type Deleted struct {
	Deleted bool `json:"deleted"`
}

func deletes[Who, In any](fn func(context.Context, Who, In) error) func(context.Context, Who, In) (Deleted, error) {
	return func(ctx context.Context, who Who, in In) (Deleted, error) { return Deleted{true}, fn(ctx, who, in) }
}

// byOwner adapts an operation that knows of owners but not of endpoints.
func byOwner[In, Out any](fn func(context.Context, string, In) (Out, error)) func(context.Context, access.Caller, In) (Out, error) {
	return func(ctx context.Context, who access.Caller, in In) (out Out, err error) {
		if !who.IsOwner() {
			return out, fault.New(fault.Forbidden, "only an owner may do this")
		}
		return fn(ctx, who.OwnerID(), in)
	}
}

// byProof is byOwner for what must not outlast the caller's API key.
func byProof[Out any](fn func(context.Context, session.Proof) (Out, error)) func(context.Context, access.Caller, struct{}) (Out, error) {
	return func(ctx context.Context, who access.Caller, in struct{}) (Out, error) {
		return byOwner(func(ctx context.Context, _ string, _ struct{}) (Out, error) { return fn(ctx, who.Proof()) })(ctx, who, in)
	}
}
