package worker

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// input returns the command's standard input: the todo as one line of JSON.
func (w *Worker) input(ctx context.Context, claim queue.Next) (string, error) {
	work := *claim.Todo
	if work.Truncated {
		data, err := event.Gather(func(span event.Span) (part event.Part, err error) {
			err = ask(ctx, w.Server, "read_payload", queue.ReadInput{Ref: queue.Ref{ID: work.ID}, Span: span}, &part)
			return part, err
		})
		if err != nil {
			return "", err
		}
		work.Payload = event.Render(data)
	}
	line, err := text.JSONLine(struct {
		queue.Work
		PriorAttempts []queue.Attempt `json:"prior_attempts"`
	}{work, append([]queue.Attempt{}, claim.PriorAttempts...)})
	return text.EscapeControls(line), err
}

// environment drops the whole prefix, so that no later setting can be forgotten.
// Windows takes the names in any letter case.
func environment(todoID string) []string {
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(strings.ToUpper(entry), "SWITCHBOARD_") })
	return append(inherited, "SWITCHBOARD_TODO_ID="+todoID)
}
