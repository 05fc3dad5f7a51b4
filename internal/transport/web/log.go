package web

import (
	"io"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// A failure shows so many lines, if they fit in so many bytes.
const (
	lastLines = 12
	lastBytes = 4 << 10
)

// lastLinesOf returns the end of the latest attempt's output.
func (v *visit) lastLinesOf(ref wire.TodoRef) string {
	end := read[queue.LogPart](v, "read_log", queue.ReadLogInput{TodoRef: ref, Offset: -lastBytes})
	lines := strings.Split(strings.TrimSpace(text.Output(end.Data)), "\n")
	return strings.Join(lines[max(len(lines)-lastLines, 0):], "\n")
}

// showLog serves what there is of one run's output, as text that no browser will run.
func showLog(v *visit) error {
	// The operation reads the run from text, and words the refusal.
	in := struct {
		wire.TodoRef
		Run    string `json:"run"`
		Offset int    `json:"offset"`
	}{TodoRef: wire.TodoRef{ID: v.PathValue("id")}, Run: v.PathValue("run")}
	part, err := call[queue.LogPart](v, "read_log", in)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	v.w.Header().Set("Content-Security-Policy", "default-src 'none'; sandbox")
	if part.NextOffset == 0 {
		part.Data = "This attempt has no output.\n"
	}
	for err == nil {
		_, err = io.WriteString(v.w, text.Output(part.Data))
		if err != nil || part.Done || part.NextOffset == in.Offset {
			break
		}
		in.Offset = part.NextOffset
		if err = v.sendPart(); err == nil {
			part, err = call[queue.LogPart](v, "read_log", in)
		}
	}
	if err != nil {
		_, _ = io.WriteString(v.w, "\n[the rest could not be read; reload the page]\n")
	}
	return nil
}
