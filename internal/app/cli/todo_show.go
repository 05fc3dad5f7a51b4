package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	briefs "github.com/switchboard/switchboard/internal/inbound/brief"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/report/timeline"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// 'todo show' has so many lines of the log, if they fit in so many bytes.
const shownLines, shownBytes = 12, 4 << 10

type todoStory struct {
	queue.Detail
	timeline.Timeline
}

func todoShow() *cobra.Command {
	var in queue.GetInput
	var raw bool
	cmd := remote("show ID", "Show a todo with its brief, the end of its log and its timeline", func(r *run) (err error) {
		in.ID = r.arg
		var log queue.LogPart
		if !r.json {
			if log, _, err = fetch[queue.LogPart](r, "read_log", queue.ReadLogInput{TodoRef: in.TodoRef, Offset: -shownBytes}); err != nil {
				return err
			}
		}
		return showBoth(r, "get_todo", in, "get_todo_timeline", in.TodoRef, func(s *screen, t todoStory) {
			drawStory(s, t, log)
			if raw || r.given("inline-bytes") != "" {
				drawRaw(s, t)
			} else if t.PayloadSize > 0 || t.Result != nil {
				s.line("\nAdd --raw for its payload and its results.")
			}
		})
	})
	cmd.Flags().BoolVar(&raw, "raw", false, "also show its payload and its attempts' results, as JSON")
	addInlineFlag(cmd, &in.Inline)
	return cmd
}

func drawStory(s *screen, t todoStory, log queue.LogPart) {
	drawFacts(s, t.Work, "", t.Attempts)
	if said := t.Outcome(); said != "" {
		s.heading("Outcome")
		s.quote(said)
	}
	if t.Damaged {
		s.line("\nIts payload was damaged on disk. Have the sender deliver it again.")
	}
	drawReading(s, briefs.Read(t.Brief).Under(t.Title))
	if lines, _ := log.LastLines(shownLines); len(lines) > 0 {
		s.heading("The end of its log")
		s.quote(strings.Join(lines, "\n"))
	}
	s.heading("Timeline")
	var lines []any
	for _, e := range t.Entries {
		lines = append(lines, cell(e.At), e.Text+text.Prefixed(", until ", cell(e.Until)))
	}
	s.fields(lines...)
	for _, e := range t.Entries {
		if e.Attempt != nil {
			drawAttempt(s, e.Attempt.Attempt)
		}
	}
}

func drawReading(s *screen, r briefs.Reading) {
	if r.IsEmpty() {
		return
	}
	s.heading("Brief")
	for _, p := range r.Passages {
		s.line("  %s:", cmp.Or(p.Label, "Text"))
		s.quote("  " + strings.ReplaceAll(p.Text, "\n", "\n  "))
	}
	var facts []any
	for _, f := range r.Facts {
		facts = append(facts, f.Label, f.Text)
	}
	s.fields(facts...)
}

func drawRaw(s *screen, t todoStory) {
	for _, e := range t.Entries {
		if e.Attempt != nil && e.Attempt.Result != nil {
			s.heading("Result of run " + cell(e.Attempt.Run))
			s.document(e.Attempt.Result)
		}
	}
	drawPayload(s, t.Payload, t.PayloadSize, wholeTodoPayload)
}
