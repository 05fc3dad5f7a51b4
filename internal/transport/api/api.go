// Package api is the operator API: a route for each operation, for a person
// with an API key.
package api

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/internal/op/setup"
	"github.com/switchboard/switchboard/internal/platform/door"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/flight"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/platform/upload"
)

// Path is where every route begins.
const Path = "/api/v1"

// New returns the handler for everything under Path.
func New(ops []*op.Op, owners *owner.Owners, entry *door.Door, uploads upload.Reader, baseURL string, log *slog.Logger) http.Handler {
	mux := http.NewServeMux()
	methods := map[string][]string{}
	for _, o := range ops {
		mux.Handle(o.Method+" "+Path+o.Path, &route{o, pathFields(o), owners, entry, uploads, log})
		methods[o.Path] = append(methods[o.Path], o.Method)
	}
	// Paths with no method are kept apart, since /todos/retry would conflict with GET /todos/{id}.
	unrouted := http.NewServeMux()
	mux.Handle("/", unrouted)
	for path, allowed := range methods {
		unrouted.HandleFunc(Path+path, func(w http.ResponseWriter, _ *http.Request) {
			fault.WrongMethod(w, strings.Join(allowed, ", "))
		})
	}
	for name, write := range map[string]func() ([]byte, error){
		"openapi.json":      func() ([]byte, error) { return openAPI(ops, baseURL) },
		"setup.schema.json": setup.Schema,
	} {
		document := sync.OnceValues(write)
		mux.HandleFunc("GET "+Path+"/"+name, func(w http.ResponseWriter, _ *http.Request) {
			data, err := document()
			if err != nil {
				fault.Public(log, name, err).Write(w)
				return
			}
			answer(w, http.StatusOK, data)
		})
	}
	unrouted.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		fault.New(fault.NotFound, "no such route; %s%s/openapi.json lists them", baseURL, Path).Write(w)
	})
	return mux
}

var pathField = regexp.MustCompile(`\{(\w+)\}`)

func pathFields(o *op.Op) (names []string) {
	for _, match := range pathField.FindAllStringSubmatch(o.Path, -1) {
		names = append(names, match[1])
	}
	return names
}

type route struct {
	op         *op.Op
	pathFields []string
	owners     *owner.Owners
	door       *door.Door
	uploads    upload.Reader
	log        *slog.Logger
}

func (rt *route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var who access.Caller
	apiKey := secret.Bearer(r)
	err := rt.door.Check(r, apiKey, func() (err error) {
		who, err = rt.authenticate(r.Context(), apiKey)
		return err
	})
	if err == nil {
		err = rt.door.Admit(w, r, who.OwnerID())
	}
	if err != nil {
		fault.Public(rt.log, rt.op.Name, err).Write(w)
		return
	}
	out := rt.uploads.Answer(w, who.OwnerID())
	defer out.Close()
	if result, err := rt.call(out, r, who); err != nil {
		fault.Public(rt.log, rt.op.Name, err).Write(out)
	} else {
		answer(out, rt.op.Status, result)
	}
	out.Send()
}

// call gathers the input from the body, the query and the path. The body is
// JSON whatever its Content-Type says, since curl -d calls it a form.
func (rt *route) call(out *flight.Answer, r *http.Request, who access.Caller) ([]byte, error) {
	read := rt.uploads.ReadInput
	if rt.op.Large {
		read = rt.uploads.Read
	}
	body, err := read(r.Context(), who.OwnerID(), r)
	if err != nil {
		return nil, err
	}
	release := sync.OnceFunc(body.Release)
	defer release()
	args, err := op.ParseArgs(body.Plain)
	if err != nil {
		return nil, err
	}
	if hasPayload, err := args.CheckSize(len(body.Plain)); err != nil {
		return nil, err
	} else if rt.op.Large && !hasPayload {
		// The call may need that memory for a stored payload, and would wait for itself.
		release()
	}
	inURL, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, fault.Invalid("query", "join its parts with &, and percent-encode their values")
	}
	for _, name := range rt.pathFields {
		inURL.Add(name, r.PathValue(name))
	}
	for name, values := range inURL {
		for _, value := range values {
			before := args[name]
			args.Set(name, value)
			if before != nil && !bytes.Equal(before, args[name]) {
				return nil, fault.Invalid(text.Line(name, 64), "is given twice, with different values")
			}
		}
	}
	if rt.op.ReadOnly {
		if err := out.BeginRead(r.Context()); err != nil {
			return nil, err
		}
	}
	return rt.op.Call(r.Context(), who, args)
}

func (rt *route) authenticate(ctx context.Context, apiKey string) (access.Caller, error) {
	proof, err := rt.owners.Authenticate(ctx, apiKey)
	return access.AsProven(proof).While(func(ctx context.Context) error {
		_, err := rt.owners.Authenticate(ctx, apiKey)
		return err
	}), err
}

func answer(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(body)
	_, _ = io.WriteString(w, "\n")
}
