package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/report/timeline"
)

func subjectCommand() *cobra.Command {
	return group("subject", "Follow one pull request, issue or thread across its todos",
		remote("show SUBJECT", "Show a subject's deliveries and runs in order, with their cost", func(r *run) error {
			return show(r, "get_subject", timeline.SubjectRef{Subject: r.arg}, drawSubject)
		}))
}

func drawSubject(s *screen, subject timeline.Subject) {
	if len(subject.Entries) == 0 {
		s.line("Nothing is known of %s. 'switchboard todo list' shows each todo's subject.", subject.Subject)
		return
	}
	s.heading("Subject " + subject.Subject)
	cost := subject.Cost.String()
	if subject.Runs.More {
		cost += ", in its latest runs only"
	}
	s.fields("URL", subject.URL, "Runs", subject.Runs, "Cost", cost)
	s.heading("Timeline")
	table(s, "", subject.Entries, "AT\tID\tENDPOINT\tWHAT", func(e timeline.SubjectEntry) []any {
		what := e.Text + text.Prefixed(", until ", cell(e.Until))
		if e.Attempt != nil {
			what += text.Prefixed(": ", brief(e.Attempt.Summary))
		} else if e.Kind != "state" {
			what += ": " + brief(e.Title)
		}
		return []any{e.At, cmp.Or(e.EventID, e.TodoID), e.Endpoint, what}
	})
	if subject.Older {
		s.line("These are the latest. 'switchboard todo list --subject' has older todos.")
	}
}
