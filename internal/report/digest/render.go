package digest

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// linkedLines is how much of a report the sinks get beside its link.
const linkedLines = 8

func (rep *report) headline() string {
	urgent, _ := rep.entries()
	needs := len(urgent) - len(rep.unavailable)
	attention := some(needs, "need attention")
	if needs == 1 {
		attention = "1 needs attention"
	}
	verdict := cmp.Or(list(", ", attention, some(len(rep.unavailable), "unavailable")), "all quiet")
	return "Switchboard digest · " + rep.at.In(rep.zone).Format("Mon 15:04") + " · " + verdict
}

func (rep *report) period() string {
	period := "Since " + rep.since.In(rep.zone).Format("Mon 2 Jan 15:04 MST") + "."
	if len(rep.down) > 0 {
		period += " The server was down " + rep.down.In(rep.zone) + "."
	}
	return period
}

// message is the report as plain text for a phone. With a link to the whole, it
// is only the lines that need attention, and holds nothing that a sender wrote.
func (rep *report) message(link string) outbox.Digest {
	m := outbox.Digest{
		ID: rep.ID, OwnerID: rep.ownerID, Key: "digest " + rep.ID + " " + rep.at.Format(time.RFC3339Nano), Title: "Digest · " + rep.Name,
		Headline: rep.headline(), Severity: sink.Normal, Link: cmp.Or(link, rep.link("/")),
	}
	urgent, calm := rep.entries()
	if len(urgent) == 0 {
		m.Severity = sink.Low
	}
	for _, e := range urgent {
		m.Lines = append(m.Lines, e.name+": "+e.facts)
	}
	if link != "" {
		if more := len(m.Lines) - linkedLines; more > 0 {
			m.Lines = append(m.Lines[:linkedLines], fmt.Sprintf("…and %d more.", more))
		}
		m.Footer = "Full digest: " + link
		return m
	}
	for _, e := range urgent {
		if len(e.deaths) > 0 {
			m.Lines = append(m.Lines, "Latest dead letters in "+e.name+":")
		}
		for _, d := range e.deaths {
			m.Lines = append(m.Lines, "• "+rep.death(d, outbox.Quote, func(url string) string { return url }))
		}
	}
	for _, e := range calm {
		m.Lines = append(m.Lines, e.name+": "+e.facts)
	}
	m.Footer = rep.period() + "\nBoard: " + m.Link
	return m
}

func (rep *report) death(d queue.Listed, quote, link func(string) string) string {
	if d.Title == "" {
		return d.TodoID + " (no longer kept)"
	}
	line := quote(d.Title) + " " + link(rep.link("/todos/"+d.TodoID))
	if d.Retried {
		line += " (retried since)"
	}
	return line
}

// markdown is the whole report. Whatever a sender wrote is in a code span.
func (rep *report) markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "# %s\n\n%s %s\n", rep.headline(), rep.period(), onBoard(rep.link("/")))
	urgent, calm := rep.entries()
	for i, entries := range [][]entry{urgent, calm} {
		if len(entries) > 0 {
			fmt.Fprintf(&b, "\n## %s\n\n", []string{"Needs attention", "The rest"}[i])
		}
		for _, e := range entries {
			fmt.Fprintf(&b, "- **%s**: %s", escaper.Replace(e.name), escaper.Replace(e.facts))
			if e.path != "" {
				b.WriteString(" " + onBoard(rep.link(e.path)))
			}
			b.WriteString("\n")
			for _, d := range e.deaths {
				b.WriteString("  - " + rep.death(d, codeSpan, onBoard) + "\n")
			}
		}
	}
	return b.String()
}

func onBoard(url string) string { return "[Open](<" + url + ">)" }

// escaper is for names and ids, in which only an underscore can be markup, and "www." a link.
var escaper = strings.NewReplacer("_", `\_`, "www.", `www\.`)

// codeSpan keeps a sender's text from being read as Markdown or HTML. Escaping
// would not do: a bare address would still become a link.
func codeSpan(s string) string {
	s = text.Reveal(s)
	ticks := "`"
	for strings.Contains(s, ticks) {
		ticks += "`"
	}
	return ticks + " " + s + " " + ticks
}
