package agent

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/switchboard/switchboard/internal/client/guard"
)

const (
	// longestMessage is what the protocol's library takes.
	longestMessage = 10<<20 - 1
	// rubbishPatience is how long an agent has to get back to the protocol after a line that is not of it.
	rubbishPatience = 10 * time.Second
	// lastAnswer is for an answer that an agent gave just before it exited.
	lastAnswer = 100 * time.Millisecond
	// leaveTime lets an agent save its session before it is sent a signal.
	leaveTime = 2 * time.Second
)

var (
	errExited  = errors.New("the agent exited")
	errSilent  = errors.New("the agent went silent")
	errRubbish = errors.New("the agent printed something on standard output that is not the Agent Client Protocol")
)

// link is the connection to one agent's process.
type link struct {
	conn *acp.Connection
	// lost ends, with the reason, when no more answers can be expected.
	lost context.Context
	lose context.CancelCauseFunc
	// rubbish is set once any line was not of the protocol.
	rubbish atomic.Bool

	stdin *os.File
	kill  context.CancelFunc
	// gone is closed once exit is set and all output has been read.
	gone chan struct{}
	exit guard.Exit
}

// listener takes what an agent sends of its own accord.
type listener interface {
	io.Writer // for standard error
	update(acp.SessionUpdate)
	stray(line []byte)
	request(ctx context.Context, method string, params json.RawMessage) (any, *acp.RequestError)
}

func connect(process Process, to listener, idle time.Duration) *link {
	l := &link{gone: make(chan struct{})}
	l.lost, l.lose = context.WithCancelCause(context.Background())
	alive, kill := context.WithCancel(context.Background())
	// A pipe of the system's, so that nothing has to copy into it once the agent is gone.
	theirs, stdin, err := os.Pipe()
	output, stdout := io.Pipe()
	messages, toConn := io.Pipe()
	l.stdin, l.kill, l.conn = stdin, kill, acp.NewConnection(to.request, unfailing{stdin}, messages)
	l.conn.SetLogger(slog.New(slog.DiscardHandler))
	go func() {
		if err != nil {
			l.exit = guard.Exit{Code: -1, Unstarted: err.Error()}
		} else {
			l.exit = process(alive, theirs, stdout, to)
		}
		_, _ = theirs.Close(), stdout.Close()
	}()
	go func() {
		<-l.conn.Done()
		_ = messages.Close() // or else read would wait for a reader that has left
	}()
	go func() {
		l.lose(l.read(output, toConn, to, idle))
		_, _ = io.Copy(io.Discard, output)
		close(l.gone)
		time.AfterFunc(lastAnswer, func() { _ = toConn.Close() })
	}()
	return l
}

// unfailing hides that a write failed. That means that the agent is gone, and its exit says more.
type unfailing struct{ io.Writer }

func (w unfailing) Write(p []byte) (int, error) {
	_, _ = w.Writer.Write(p)
	return len(p), nil
}

// read passes an agent's messages on until they end, and returns why. Updates are
// handled here, which makes a fast agent wait; the library would queue them, and hang up at 1,024.
func (l *link) read(output io.Reader, conn io.Writer, to listener, idle time.Duration) error {
	silence := time.AfterFunc(idle, func() { l.lose(errSilent) })
	defer silence.Stop()
	lines, astray := bufio.NewScanner(output), false
	lines.Buffer(nil, longestMessage)
	for lines.Scan() {
		var message struct {
			JSONRPC, Method string
			Params          json.RawMessage
		}
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		if json.Unmarshal(lines.Bytes(), &message) != nil || message.JSONRPC != "2.0" {
			if !astray {
				silence.Reset(min(idle, rubbishPatience))
			}
			astray = true
			l.rubbish.Store(true)
			to.stray(lines.Bytes())
			continue
		}
		var notice acp.SessionNotification
		if message.Method != acp.ClientMethodSessionUpdate {
			_, _ = fmt.Fprintf(conn, "%s\n", lines.Bytes())
		} else if json.Unmarshal(message.Params, &notice) == nil { // a later revision may have kinds that we don't know
			to.update(notice.Update)
		}
		astray = false
		silence.Reset(idle)
	}
	if lines.Err() != nil {
		return fmt.Errorf("%w: a line of over 10 MiB", errRubbish)
	}
	return errExited
}

// call sends a request, and waits for its answer for as long as ctx and the link last.
func call[Answer any](ctx context.Context, l *link, method string, params any) (none Answer, _ error) {
	type answered struct {
		answer Answer
		err    error
	}
	done := make(chan answered, 1)
	go func() { // writing blocks if the agent does not read
		answer, err := acp.SendRequest[Answer](l.conn, context.Background(), method, params)
		done <- answered{answer, err}
	}()
	select {
	case a := <-done:
		return a.answer, a.err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	case <-l.lost.Done():
	}
	select {
	case a := <-done:
		return a.answer, a.err
	case <-time.After(lastAnswer / 2):
		return none, context.Cause(l.lost)
	}
}

// close returns once nothing is left of the agent.
func (l *link) close() guard.Exit {
	_ = l.stdin.Close()
	select {
	case <-l.gone:
	case <-time.After(leaveTime):
	}
	l.kill()
	<-l.gone
	return l.exit
}
