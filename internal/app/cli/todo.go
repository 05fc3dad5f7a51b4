package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/work/intake"
	"github.com/switchboard/switchboard/internal/work/queue"
)

func todoCommand() *cobra.Command {
	return group("todo", "Add, inspect and work on todos",
		todoAdd(), todoList(), todoShow(), todoLogs(), payloadCommand("read_payload"), todoDiff(), todoReply(),
		todoClaim(), todoHeartbeat(), todoComplete(), todoFail(), todoRelease(), todoRetry(), todoCancel())
}

func todoAdd() *cobra.Command {
	var in intake.PushInput
	cmd := remote("add TITLE", "Add a todo without a webhook", func(r *run) (err error) {
		in.Title = r.arg
		if err := r.filled("subject", "priority", "not-before"); err != nil {
			return err
		}
		if in.NotBefore != "" {
			at, err := parseMoment(in.NotBefore, time.Now())
			if err != nil {
				return usageError("--not-before " + err.Error())
			}
			in.NotBefore = at.UTC().Format(time.RFC3339Nano)
		}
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
	cmd.Flags().StringVar(&in.Subject, "subject", "", "the `subject` that it is about; one subject's todos run one at a time")
	cmd.Flags().StringVar((*string)(&in.Priority), "priority", "", "its `priority`: high, normal or low; higher ones are claimed first")
	cmd.Flags().BoolVar(&in.Parallel, "parallel", false, "let it run beside others on its subject")
	cmd.Flags().StringVar(&in.NotBefore, "not-before", "", "have it wait for this `time`, such as 2h, 17:30, 'tomorrow 9am' or '2030-01-31 09:00'; in your zone unless it has one")
	return cmd
}

func todoList() *cobra.Command {
	var in queue.ListInput
	pages := &pager{operation: "list_todos", plural: "todos", request: &in.Request}
	cmd := listCommand("List todos, newest first", pages, &in, func(s *screen, list queue.List) {
		table(s, "todos", list.Todos, "ID\tSTATE\tATTEMPT\tENDPOINT\tQUEUE\tCREATED\tSUBJECT\tTITLE", func(t wire.Todo) []any {
			return []any{t.ID, listedState(t), attemptsUsed(t), t.Endpoint, t.Queue, t.CreatedAt, brief(t.Subject), brief(t.Title)}
		})
		if list.Total != nil {
			s.line("%s in all.", list.Total)
		}
	})
	cmd.Flags().BoolVar(&in.Total, "total", false, "also count all that match, up to 10,000")
	addSearchFlag(cmd, &in.Search)
	cmd.Flags().StringVar(&in.Endpoint, "endpoint", "", "only those of the endpoint with this `slug` or name")
	cmd.Flags().StringVar(&in.Queue, "queue", "", "only those in this `queue`")
	cmd.Flags().StringVar(&in.Subject, "subject", "", "only those with this `subject`, such as 'github:acme/api#482'")
	cmd.Flags().StringVar((*string)(&in.State), "state", "", "only those in this `state`: "+strings.Join(in.State.Values(), ", "))
	return cmd
}

// listedState adds what a waiting todo waits for, and until when.
func listedState(t wire.Todo) string {
	if t.WaitsFor() == "" {
		return string(t.Info().Filter)
	}
	return fmt.Sprintf("%s (%s%s)", t.State, t.Cause, text.Prefixed(", until ", cell(t.NotBefore)))
}

const wholeTodoPayload = " 'switchboard todo payload' writes them all."

func drawWork(s *screen, t wire.Work, lease wire.Lease) {
	drawFacts(s, t, lease.LeaseToken, lease.PriorAttempts)
	for _, e := range lease.History {
		s.heading("Earlier todo " + e.ID)
		s.fields("Title", e.Title, "State", e.State, "Summary", e.Summary, "Artifact", e.Artifact)
	}
	for _, a := range lease.PriorAttempts {
		drawAttempt(s, a)
	}
	drawPayload(s, t.Payload, t.PayloadSize, wholeTodoPayload)
}

func drawFacts(s *screen, t wire.Work, leaseToken string, attempts []wire.Attempt) {
	var parallel string
	if t.Parallel {
		parallel = "yes"
	}
	s.heading("Todo " + t.ID)
	s.fields("Title", t.Title, "State", t.Todo.Info().Filter, "Cause", t.Cause, "Waits for", t.WaitsFor(), "Until", t.NotBefore,
		"Subject", t.Subject, "URL", t.URL, "Query", string(t.Query), "Priority", t.Priority, "Parallel", parallel, "Attempt", attemptsUsed(t.Todo),
		"Cost", wire.CostOf(t.Todo, attempts), "Tokens", t.Usage.Tokens(),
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
	s.fields("Run", a.Run, "Claimant", a.Claimant, "Claimed", a.ClaimedAt, "Ended", a.EndedAt, "Outcome", a.Outcome,
		"Cost", a.Usage.Cost(), "Tokens", a.Usage.Tokens(), "Summary", a.Summary, "Artifact", a.Artifact)
}

// drawState says where a change left a todo.
func drawState(s *screen, t wire.Todo) {
	switch {
	case t.DeadLetter:
		s.line("%s is a dead letter (%s).", t.ID, t.Cause)
	case t.WaitsFor() != "":
		s.line("%s is waiting in %s on %s for %s%s.", t.ID, t.Queue, t.Endpoint, t.WaitsFor(), text.Prefixed(", until ", cell(t.NotBefore)))
	case t.Cause == wire.Dismissed:
		s.line("%s is dismissed.", t.ID)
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
