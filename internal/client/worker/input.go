package worker

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/client/payload"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

// input returns the command's standard input: the todo as one line of JSON.
// A large payload is put into that as the command reads it.
func (w *Worker) input(ctx context.Context, claim wire.Next) (io.ReadCloser, error) {
	work := *claim.Todo
	work.Truncated = false
	todo, todoErr := text.JSONLine(work)
	earlier, err := text.JSONLine(struct {
		PriorAttempts []wire.Attempt `json:"prior_attempts"`
		History       []wire.Earlier `json:"history,omitempty"`
	}{append([]wire.Attempt{}, claim.PriorAttempts...), claim.History})
	if err = cmp.Or(todoErr, err); err != nil {
		return nil, err
	}
	start, end := strings.TrimSuffix(text.EscapeControls(todo), "}\n")+",", strings.TrimPrefix(text.EscapeControls(earlier), "{")
	if !claim.Todo.Truncated {
		return io.NopCloser(strings.NewReader(start + end)), nil
	}
	whole, err := payload.Fetch(func(span wire.Span) (part wire.Part, err error) {
		err = ask(ctx, w.Server, "read_payload", wire.ReadInput{TodoRef: wire.TodoRef{ID: work.ID}, Span: span}, &part)
		return part, err
	})
	if err != nil {
		return nil, err
	}
	member, into := io.Pipe()
	go func() {
		defer whole.Close()
		into.CloseWithError(whole.WriteMember(into))
	}()
	return struct {
		io.Reader
		io.Closer
	}{io.MultiReader(strings.NewReader(start), member, strings.NewReader(","+end)), member}, nil
}

// environment drops the whole prefix, so that no later setting can be forgotten.
// Windows takes the names in any letter case.
func (w *Worker) environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(strings.ToUpper(entry), "SWITCHBOARD_") })
	if w.Agent != nil {
		return w.Agent.Environment(env)
	}
	return env
}
