package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"golang.org/x/term"

	"github.com/switchboard/switchboard/internal/platform/text"
)

const (
	// longestValue is above every summary and URL that the server keeps.
	longestValue = 4096
	// longestTitle keeps a table's rows from wrapping many times.
	longestTitle = 80
)

// printJSON prints a result as it came under --json, and otherwise as human draws it.
func printJSON[T any](r *run, raw []byte, human func(*screen, T)) error {
	if r.json {
		_, err := fmt.Fprintln(r.cmd.OutOrStdout(), text.EscapeHidden(raw))
		return err
	}
	var value T
	if err := json.Unmarshal(raw, &value); err != nil {
		return err
	}
	s := screen{server: r.server}
	human(&s, value)
	_, err := s.buf.WriteTo(r.cmd.OutOrStdout())
	return err
}

// printValue is printJSON for a result that did not come from the API.
func printValue[T any](r *run, value T, human func(*screen, T)) error {
	return printJSON(r, encode(value), human)
}

// encode leaves <, > and & as they were written. It is given only plain data
// and JSON that has been checked, so it cannot fail.
func encode(v any) []byte {
	line, err := text.JSONLine(v)
	if err != nil {
		panic(err)
	}
	return bytes.TrimSpace(line)
}

// printable keeps lines and tabs, and leaves a mark for any other control
// character and for bytes that are not text. It shows invisible characters.
func printable(s string) string {
	return text.Reveal(strings.Map(func(r rune) rune {
		if text.Steers(r) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n")))
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// screen gathers output for a person. Each method cleans what it is given, so
// no command has to know which of its values a stranger wrote.
type screen struct {
	buf bytes.Buffer
	// server is for the commands that it suggests, and nil if none was called.
	server *client
}

// line prints a sentence. The format is ours, and may hold line breaks.
func (s *screen) line(format string, args ...any) {
	for i := range args {
		args[i] = cell(args[i])
	}
	fmt.Fprintf(&s.buf, format+"\n", args...)
}

// heading starts a section.
func (s *screen) heading(title string) {
	if s.buf.Len() > 0 {
		s.buf.WriteByte('\n')
	}
	s.line("%s", title)
}

// document prints JSON, indented.
func (s *screen) document(doc []byte) {
	var indented bytes.Buffer
	_ = json.Indent(&indented, doc, "", "  ") // it came out of a JSON document
	fmt.Fprintln(&s.buf, text.EscapeHidden(indented.Bytes()))
}

// quote prints text of many lines, indented so that it cannot pass for a section of ours.
func (s *screen) quote(lines string) {
	for line := range strings.Lines(printable(lines)) {
		fmt.Fprintln(&s.buf, " ", strings.TrimSuffix(line, "\n"))
	}
}

// text prints many lines that are the whole output.
func (s *screen) text(lines string) { fmt.Fprintln(&s.buf, strings.TrimRight(printable(lines), "\n")) }

// fields prints labels and values, given in turn. Empty values are left out.
func (s *screen) fields(pairs ...any) {
	w := s.columns()
	for i := 0; i < len(pairs); i += 2 {
		if value := cell(pairs[i+1]); value != "" {
			fmt.Fprintf(w, "  %s\t%s\n", cell(pairs[i]), value)
		}
	}
	w.Flush()
}

func (s *screen) columns() *tabwriter.Writer { return tabwriter.NewWriter(&s.buf, 0, 0, 2, ' ', 0) }

// table prints a row for each item, under a header with tabs between its
// names. Put free text last: wide characters would push later columns aside.
func table[T any](s *screen, plural string, items []T, header string, row func(T) []any) {
	if len(items) == 0 {
		s.line("No %s.", plural)
		return
	}
	w := s.columns()
	fmt.Fprintln(w, header)
	for _, item := range items {
		var cells []string
		for _, value := range row(item) {
			cells = append(cells, cmp.Or(cell(value), "-"))
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	w.Flush()
}

// cell is a value on one clean line, or "" if there is none.
func cell(value any) string {
	switch v := value.(type) {
	case time.Time:
		if v.IsZero() {
			return ""
		}
		return v.UTC().Format(time.RFC3339)
	case []string:
		return oneLine(strings.Join(v, ", "))
	case *time.Time:
		return optional(v)
	case *string:
		return optional(v)
	case *int:
		return optional(v)
	}
	return oneLine(fmt.Sprint(value))
}

func optional[T any](v *T) string {
	if v == nil {
		return ""
	}
	return cell(*v)
}

// orAll is a filter's list, in which nothing stands for everything.
func orAll[T ~string](list []T) (words []string) {
	if len(list) == 0 {
		return []string{"all"}
	}
	for _, word := range list {
		words = append(words, string(word))
	}
	return words
}

func oneLine(s string) string { return text.Line(text.Reveal(s), longestValue) }

func brief(s string) string { return text.Line(text.Reveal(s), longestTitle) }
