//go:build linux

package faults_test

import (
	"context"
	"net"
	"net/url"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/switchboard/switchboard/test/testbed/program"
)

// relay stands between the replicas and their database, as a firewall does.
type relay struct {
	// url leads through it.
	url string
	era atomic.Pointer[era]
}

// era is the connections that were opened between two silences.
type era struct {
	silent atomic.Bool
	over   context.Context
	end    context.CancelFunc
}

// startRelay takes a URL whose host is a folder with a socket.
func startRelay(t *testing.T, databaseURL string) *relay {
	to, dir := program.Must(url.Parse(databaseURL)), program.DaemonDir(t)
	query := to.Query()
	socket := ".s.PGSQL." + query.Get("port")
	far, listener := filepath.Join(query.Get("host"), socket), program.Must(net.Listen("unix", filepath.Join(dir, socket)))
	t.Cleanup(func() { _ = listener.Close() })
	query.Set("host", dir)
	to.RawQuery = query.Encode()
	r := &relay{url: to.String()}
	r.silence()
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			server, err := net.Dial("unix", far)
			if err != nil {
				_ = near.Close()
				continue
			}
			e := r.era.Load()
			go e.carry(near, server)
			go e.carry(server, near)
		}
	}()
	return r
}

// silence has the open connections carry nothing more, not even their end, while
// new ones work. The function that it returns closes them.
func (r *relay) silence() (end func()) {
	next := &era{}
	next.over, next.end = context.WithCancel(context.Background())
	last := r.era.Swap(next)
	if last == nil {
		return nil
	}
	last.silent.Store(true)
	return last.end
}

func (e *era) carry(to, from net.Conn) {
	defer func() { _, _ = to.Close(), from.Close() }()
	defer context.AfterFunc(e.over, func() { _ = from.Close() })()
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if e.silent.Load() {
			<-e.over.Done()
			return
		}
		if _, failed := to.Write(buffer[:n]); err != nil || failed != nil {
			return
		}
	}
}
