// Package channel is a stdio MCP server that relays one endpoint's tools and
// doorbells, for clients that take doorbells from no other kind.
//
// It answers the handshake itself, and outlives any trouble with the server:
// a client starts a stdio server once, and does not start it again.
package channel

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/client/remote"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// grace is how long a call may take to end once it is cancelled or the input
// has ended. Clients kill a server that takes much longer to exit.
const grace = 2 * time.Second

// Config is the two ends of a channel.
type Config struct {
	Endpoint *remote.Endpoint
	// In and Out carry one JSON-RPC message per line, and nothing else.
	In    io.Reader
	Out   io.Writer
	Log   *slog.Logger
	Clock clockwork.Clock
}

type session struct {
	Config
	// life ends with the input, or when the output breaks.
	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup

	writing   sync.Mutex
	listening sync.Once
	// calls holds a context.CancelCauseFunc for each request under way, by idKey.
	calls sync.Map
	// lacksTools is set while the client's last tools/list has failed.
	lacksTools atomic.Bool
}

// Run serves one client until its input ends. Calls that are under way then are
// still answered, if the server is quick; waiting claims come back empty.
func Run(c Config) error {
	s := &session{Config: c}
	s.life, s.end = context.WithCancelCause(context.Background())
	// The reader is not waited for: a blocked read cannot be called off. Its
	// error comes this way so that it cannot overtake the last line.
	lines, unreadable := make(chan []byte), make(chan error, 1)
	go func() { unreadable <- s.read(lines) }()
	for s.life.Err() == nil {
		select {
		case line := <-lines:
			if answer := s.acceptLine(line); answer != nil {
				s.running.Go(func() { s.send(answer()) })
			}
		case err := <-unreadable:
			s.end(err)
		case <-s.life.Done():
		}
	}
	ended := make(chan struct{})
	go func() {
		s.running.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-s.Clock.After(grace):
	}
	if err := context.Cause(s.life); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// read puts no limit on a line: the server has one, and its refusal names it.
func (s *session) read(lines chan<- []byte) error {
	for in := bufio.NewReader(s.In); ; {
		line, err := in.ReadBytes('\n')
		line = bytes.TrimSpace(line)
		if len(line) > 0 {
			select {
			case lines <- line:
			case <-s.life.Done():
				return s.life.Err()
			}
		}
		if err != nil {
			return err
		}
	}
}

// send writes a message on one line. nil is no message.
func (s *session) send(message any) {
	if message == nil {
		return
	}
	line, err := text.JSONLine(message)
	if err == nil {
		s.writing.Lock()
		defer s.writing.Unlock()
		_, err = s.Out.Write(line)
	}
	if err != nil {
		s.end(err)
	}
}
