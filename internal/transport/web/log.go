package web

import (
	"io"

	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// A todo's page has so many lines of its log, if they fit in so many bytes.
const (
	lastLines = 200
	lastBytes = 16 << 10
)

// logView is the end of the latest attempt's output.
type logView struct {
	Run   int
	Lines []string
	// More is set if there are earlier lines, and Done if no later ones will come.
	More, Done bool
}

func (v *visit) viewLog(ref wire.TodoRef) logView {
	end := read[queue.LogPart](v, "read_log", queue.ReadLogInput{TodoRef: ref, Offset: -lastBytes})
	lines, more := end.LastLines(lastLines)
	return logView{end.Run, lines, more, end.Done}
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
