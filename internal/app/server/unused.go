package server

import (
	"net"
	"net/http"
	"sync"
)

// unusedConns is the connections that have yet to send a request. Load
// balancers and browsers open them ahead of need. http.Server.Shutdown would
// wait five seconds for each, although it serves no request that comes so late.
type unusedConns struct {
	mu      sync.Mutex
	conns   map[net.Conn]struct{}
	closing bool
}

// closeUnusedAtShutdown must be called before s serves.
func closeUnusedAtShutdown(s *http.Server) {
	u := &unusedConns{conns: map[net.Conn]struct{}{}}
	s.ConnState = u.track
	s.RegisterOnShutdown(u.close)
}

func (u *unusedConns) track(conn net.Conn, state http.ConnState) {
	u.mu.Lock()
	defer u.mu.Unlock()
	switch {
	case state != http.StateNew:
		delete(u.conns, conn)
	case u.closing:
		_ = conn.Close()
	default:
		u.conns[conn] = struct{}{}
	}
}

func (u *unusedConns) close() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.closing = true
	for conn := range u.conns {
		_ = conn.Close()
	}
}
