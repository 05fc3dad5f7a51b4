package worker

import (
	"encoding/json"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/switchboard/switchboard/internal/client/guard"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// tailSize fits a result's 64 KiB even if JSON spells every byte with six.
const tailSize = 8 << 10

// tail keeps the end of a command's two outputs, in the order of arrival.
type tail struct {
	mu   sync.Mutex
	data []byte
	cut  bool
}

// through returns a writer that also passes everything on to w.
func (t *tail) through(w io.Writer) io.Writer { return tee{t, w} }

type tee struct {
	tail *tail
	on   io.Writer
}

func (t tee) Write(p []byte) (int, error) {
	t.tail.add(p)
	_, _ = t.on.Write(p) // a full disk under the worker's log is no fault of the command
	return len(p), nil
}

func (t *tail) add(p []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	if from := len(t.data) - tailSize; from > 0 {
		for last := from + utf8.UTFMax - 1; from < last && !utf8.RuneStart(t.data[from]); {
			from++
		}
		t.data, t.cut = append(t.data[:0], t.data[from:]...), true
	}
}

// result is what the todo shows until its next claim.
func (t *tail) result(exit guard.Exit) json.RawMessage {
	t.mu.Lock()
	defer t.mu.Unlock()
	result := struct {
		ExitCode  *int   `json:"exit_code,omitempty"`
		Output    string `json:"output"`
		Truncated bool   `json:"output_truncated,omitempty"`
	}{Output: text.Clean(string(t.data)), Truncated: t.cut}
	if exit.Code >= 0 {
		result.ExitCode = &exit.Code
	}
	encoded, _ := json.Marshal(result) // plain values always encode
	return encoded
}
