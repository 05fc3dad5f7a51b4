package worker

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/client/payload"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

// input returns the command's standard input: the todo as one line of JSON. That is
// put together as the command starts and reads, but a large payload is fetched before.
func (w *Worker) input(ctx context.Context, claim wire.Next) (_ io.ReadCloser, err error) {
	var whole *payload.Copy
	if claim.Todo.Truncated {
		whole, err = payload.Fetch(func(span wire.Span) (part wire.Part, err error) {
			err = ask(ctx, w.Server, "read_payload", wire.ReadInput{TodoRef: wire.TodoRef{ID: claim.Todo.ID}, Span: span}, &part)
			return part, err
		})
		if err != nil {
			return nil, err
		}
	}
	line, into := io.Pipe()
	go func() { into.CloseWithError(writeInput(into, claim, whole)) }()
	return line, nil
}

// writeInput closes whole, which is nil if the claim has the payload.
func writeInput(to io.Writer, claim wire.Next, whole *payload.Copy) error {
	work := *claim.Todo
	work.Truncated = false
	todo, _ := text.JSONLine(work) // both came as JSON
	earlier, _ := text.JSONLine(struct {
		PriorAttempts []wire.Attempt `json:"prior_attempts"`
		History       []wire.Earlier `json:"history,omitempty"`
	}{append([]wire.Attempt{}, claim.PriorAttempts...), claim.History})
	start, end := strings.TrimSuffix(text.EscapeControls(todo), "}\n")+",", strings.TrimPrefix(text.EscapeControls(earlier), "{")
	if whole != nil {
		defer whole.Close()
		if _, err := io.WriteString(to, start); err != nil {
			return err
		}
		if err := whole.WriteMember(to); err != nil {
			return err
		}
		start = ","
	}
	_, err := io.WriteString(to, start+end)
	return err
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
