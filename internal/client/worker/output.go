package worker

import (
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/switchboard/switchboard/internal/client/output"
	"github.com/switchboard/switchboard/internal/client/remote"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

const (
	// sendLogEvery keeps a log within two seconds of its command.
	sendLogEvery = time.Second
	// resultOutput fits a result's 64 KiB even if JSON spells every byte with six.
	resultOutput = 8 << 10
)

// printed is the way of one run's output: past the masks, then to the worker's own and to the log.
type printed struct {
	stdout, stderr io.Writer
	secrets        output.Secrets
	log            output.Log
	flushes        []func()
}

// capture puts prefix before each line of the worker's own output, if it is not empty.
func (w *Worker) capture(secrets output.Secrets, prefix string) *printed {
	p := &printed{secrets: secrets}
	stream := func(own io.Writer) io.Writer {
		lines := &output.Lines{Prefix: prefix, To: own}
		if prefix != "" {
			own = lines
		}
		masker := secrets.Masker(io.MultiWriter(&p.log, own))
		p.flushes = append(p.flushes, masker.Flush, lines.Flush)
		return masker
	}
	p.stdout, p.stderr = stream(w.stdout), stream(w.stderr)
	return p
}

// flush is for when the command is gone.
func (p *printed) flush() {
	for _, flush := range p.flushes {
		flush()
	}
}

// result stands in for one that the command did not report.
func (p *printed) result(exitCode int) json.RawMessage {
	end, cut := p.log.End(resultOutput)
	result := struct {
		ExitCode  *int   `json:"exit_code,omitempty"`
		Output    string `json:"output"`
		Truncated bool   `json:"output_truncated,omitempty"`
	}{Output: text.Clean(string(end)), Truncated: cut}
	if exitCode >= 0 {
		result.ExitCode = &exitCode
	}
	encoded, _ := json.Marshal(result) // plain values always encode
	return encoded
}

// follow sends the log as it grows, until ctx ends or the server refuses it.
func (l *lease) follow(ctx context.Context, log *output.Log) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(sendLogEvery):
		}
		if err := l.sendLog(ctx, log, false); err != nil && !remote.Passing(err) {
			return // the last part gets the same answer, and says so
		}
	}
}

func (l *lease) sendLog(ctx context.Context, log *output.Log, last bool) error {
	return log.Send(ctx, last, func(ctx context.Context, part wire.LogInput) error {
		part.TodoRef, part.LeaseToken = l.TodoRef, l.LeaseToken
		return ask(ctx, l.server, "write_log", part, &struct{}{})
	})
}
