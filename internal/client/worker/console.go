package worker

import (
	"context"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/switchboard/switchboard/internal/client/output"
)

// readerPatience is how long a worker that has finished waits for a reader who takes nothing.
const readerPatience = 5 * time.Second

// Console is the worker's standard output and standard error. Neither can hold it up, whoever reads them.
type Console struct {
	Log            *slog.Logger
	stdout, stderr *output.Spool
	// stopped is set once the worker has had a signal.
	stopped bool
}

// NewConsole logs to stderr, as JSON or as text.
func NewConsole(stdout, stderr io.Writer, asJSON bool) *Console {
	c := &Console{}
	spool := func(to io.Writer, name string) *output.Spool {
		return output.NewSpool(to, func() {
			c.Log.Warn("output is not being read, so some is left out; 'switchboard todo logs' has each run's", "stream", name)
		})
	}
	c.stdout, c.stderr = spool(stdout, "stdout"), spool(stderr, "stderr")
	if sameFile(stdout, stderr) { // as with a terminal or 2>&1, where lines must keep their order
		c.stderr = c.stdout
	}
	c.Log = slog.New(slog.NewTextHandler(c.Errors(), nil))
	if asJSON {
		c.Log = slog.New(slog.NewJSONHandler(c.Errors(), nil))
	}
	return c
}

// Errors is standard error, for the worker's own words.
func (c *Console) Errors() io.Writer { return c.stderr.Urgent() }

// Close writes what is left, for as long as it is being read. After a signal, each stream has lastWords at most.
func (c *Console) Close(signals <-chan os.Signal) {
	stop, signaled := context.WithCancel(context.Background())
	defer signaled()
	go func() {
		if !c.stopped {
			select {
			case <-signals:
			case <-stop.Done():
			}
		}
		signaled()
	}()
	flush := func(s *output.Spool) (unread int) {
		ctx, cancel := linger(stop)
		defer cancel()
		return s.Flush(readerPatience, ctx.Done())
	}
	if c.stdout != c.stderr {
		if unread := flush(c.stdout); unread > 0 {
			c.Log.Warn("the end of the output was not read; 'switchboard todo logs' has each run's", "stream", "stdout", "bytes", unread)
		}
	}
	flush(c.stderr)
}

func sameFile(a, b io.Writer) bool {
	stat := func(w io.Writer) (info os.FileInfo) {
		if file, ok := w.(*os.File); ok {
			info, _ = file.Stat() // nil is the same as no other
		}
		return info
	}
	return os.SameFile(stat(a), stat(b))
}
