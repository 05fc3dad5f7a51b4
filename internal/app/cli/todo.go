package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/report/timeline"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/work/intake"
	"github.com/switchboard/switchboard/internal/work/queue"
)

func todoCommand() *cobra.Command {
	return group("todo", "Add, inspect and work on todos",
		todoAdd(), todoList(), todoShow(), payloadCommand("read_payload"),
		todoClaim(), todoHeartbeat(), todoComplete(), todoFail(), todoRelease(), todoRetry(),
		remote("cancel ID", "Cancel a todo that is not finished", func(r *run) error {
			return show(r, "cancel_todo", wire.TodoRef{ID: r.arg}, drawState)
		}))
}

func todoAdd() *cobra.Command {
	var in intake.PushInput
	cmd := remote("add TITLE", "Add a todo without a webhook", func(r *run) (err error) {
		in.Title = r.arg
		if in.Payload, err = r.jsonValue("payload"); err != nil {
			return err
		}
		if err := r.pickEndpoint(&in.Ref); err != nil {
			return err
		}
		return show(r, "push_todo", in, func(s *screen, t intake.Pushed) {
			if !t.Created {
				s.line("That key was used before, so nothing was added.")
			}
			drawState(s, t.Todo)
		})
	})
	addEndpointFlag(cmd, &in.Ref)
	addJSONFlags(cmd, "payload")
	cmd.Flags().StringVar(&in.Queue, "queue", "", "the `queue` (default: the endpoint's first)")
	cmd.Flags().StringVar(&in.Key, "key", "", "a repeat with the same `key` returns the first todo")
	return cmd
}

func todoList() *cobra.Command {
	var in queue.ListInput
	pages := &pager{operation: "list_todos", plural: "todos", request: &in.Request}
	cmd := listCommand("List todos, newest first", pages, &in, func(s *screen, list queue.List) {
		table(s, "todos", list.Todos, "ID\tSTATE\tATTEMPT\tENDPOINT\tQUEUE\tCREATED\tTITLE", func(t wire.Todo) []any {
			return []any{t.ID, t.Info().Filter, attemptsUsed(t), t.Endpoint, t.Queue, t.CreatedAt, brief(t.Title)}
		})
	})
	addSearchFlag(cmd, &in.Search)
	cmd.Flags().StringVar(&in.Endpoint, "endpoint", "", "only those of the endpoint with this `slug` or name")
	cmd.Flags().StringVar(&in.Queue, "queue", "", "only those in this `queue`")
	cmd.Flags().StringVar((*string)(&in.State), "state", "", "only those in this `state`: "+strings.Join(in.State.Values(), ", "))
	return cmd
}

func todoShow() *cobra.Command {
	type story struct {
		queue.Detail
		timeline.Timeline
	}
	return remote("show ID", "Show a todo with its timeline and its payload", func(r *run) error {
		return showBoth(r, "get_todo", "get_todo_timeline", wire.TodoRef{ID: r.arg}, func(s *screen, t story) {
			drawFacts(s, t.Work, "")
			drawTimeline(s, t.Entries)
			drawPayload(s, t.Payload, t.PayloadSize, wholeTodoPayload)
		})
	})
}

func drawTimeline(s *screen, entries []timeline.Entry) {
	s.heading("Timeline")
	var lines []any
	for _, e := range entries {
		lines = append(lines, cell(e.At), e.Text)
	}
	s.fields(lines...)
	for _, e := range entries {
		if e.Attempt != nil {
			drawAttempt(s, e.Attempt.Attempt)
			if e.Attempt.Result != nil {
				s.heading("Result")
				s.document(e.Attempt.Result)
			}
		}
	}
}

func todoRetry() *cobra.Command {
	var in queue.MoveInput
	cmd := remote("retry ID", "Run a finished todo again, with a fresh budget of attempts", func(r *run) error {
		in.ID = r.arg
		err := show(r, "retry_todo", in, drawState)
		if in.Endpoint != "" || fault.InvalidField(err) != "endpoint" {
			return err
		}
		// Its own endpoint is revoked, so it needs another.
		var ref endpoint.Ref
		if why := r.pickEndpoint(&ref); why != nil {
			return fmt.Errorf("the todo's own endpoint is revoked, and %w", why)
		}
		in.Endpoint = ref.Endpoint
		return show(r, "retry_todo", in, drawState)
	})
	cmd.Flags().StringVar(&in.Endpoint, "endpoint", "", "move it to the endpoint with this `slug` or name (default: its own or, if that is revoked, your only live one)")
	cmd.Flags().StringVar(&in.Queue, "queue", "", "move it to this `queue`")
	return cmd
}

const wholeTodoPayload = " 'switchboard todo payload' writes them all."

func drawWork(s *screen, t wire.Work, leaseToken string, attempts []wire.Attempt) {
	drawFacts(s, t, leaseToken)
	for _, a := range attempts {
		drawAttempt(s, a)
	}
	drawPayload(s, t.Payload, t.PayloadSize, wholeTodoPayload)
}

func drawFacts(s *screen, t wire.Work, leaseToken string) {
	s.heading("Todo " + t.ID)
	s.fields("Title", t.Title, "State", t.Todo.Info().Filter, "Cause", t.Cause, "Attempt", attemptsUsed(t.Todo),
		"Endpoint", t.Endpoint, "Queue", t.Queue, "Source", t.Source, "Kind", t.Kind, "Event", t.EventID, "Created", t.CreatedAt,
		"Lease token", leaseToken, "Lease ends", t.LeaseExpiresAt, "Next retry", t.NextRetryAt, "Finished", t.FinishedAt)
	if o := t.WorkOrder; o != nil {
		s.heading("Work order")
		s.fields("Rule", cmp.Or(o.RuleID, "the default action"), "Name", o.RuleName, "Webhook", o.WebhookID, "Trust", o.Trust,
			"Released", yesOrNo(o.Released), "Actor", o.Actor, "Subject", o.Subject)
	}
}

func drawAttempt(s *screen, a wire.Attempt) {
	s.heading(fmt.Sprint("Attempt ", a.Number))
	s.fields("Claimant", a.Claimant, "Claimed", a.ClaimedAt, "Ended", a.EndedAt, "Outcome", a.Outcome, "Summary", a.Summary, "Artifact", a.Artifact)
}

// drawState says where a change left a todo.
func drawState(s *screen, t wire.Todo) {
	switch {
	case t.DeadLetter:
		s.line("%s is a dead letter (%s).", t.ID, t.Cause)
	case !t.NextRetryAt.IsZero():
		s.line("%s failed, and is tried again at %s.", t.ID, t.NextRetryAt)
	case !t.LeaseExpiresAt.IsZero():
		s.line("%s is claimed until %s.", t.ID, t.LeaseExpiresAt)
	case t.FinishedAt.IsZero():
		s.line("%s is %s in %s on %s.", t.ID, t.State, t.Queue, t.Endpoint)
	default:
		s.line("%s is %s.", t.ID, t.State)
	}
}

func attemptsUsed(t wire.Todo) string { return fmt.Sprintf("%d/%d", t.Attempt, t.MaxAttempts) }
