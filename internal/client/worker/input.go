package worker

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

// input returns the command's standard input: the todo as one line of JSON.
func (w *Worker) input(ctx context.Context, claim wire.Next) (string, error) {
	work := *claim.Todo
	if work.Truncated {
		data, err := wire.Gather(func(span wire.Span) (part wire.Part, err error) {
			err = ask(ctx, w.Server, "read_payload", wire.ReadInput{TodoRef: wire.TodoRef{ID: work.ID}, Span: span}, &part)
			return part, err
		})
		if err != nil {
			return "", err
		}
		work.Payload = wire.Render(data)
		work.Brief, work.BriefCut = claim.Todo.Brief, claim.Todo.BriefCut
	}
	line, err := text.JSONLine(struct {
		wire.Work
		PriorAttempts []wire.Attempt `json:"prior_attempts"`
		History       []wire.Earlier `json:"history,omitempty"`
	}{work, append([]wire.Attempt{}, claim.PriorAttempts...), claim.History})
	return text.EscapeControls(line), err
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
