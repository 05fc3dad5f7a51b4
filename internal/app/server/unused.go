package server

import (
	"context"
	"net"
	"net/http"
	"sync"
)

// closeUnusedAtShutdown closes the connections that have yet to send a request.
// Load balancers and browsers open them ahead of need. http.Server.Shutdown would
// wait five seconds for each, although it serves no request that comes so late.
// It must be called before s serves.
func closeUnusedAtShutdown(s *http.Server) {
	shutdown, begin := context.WithCancel(context.Background())
	s.RegisterOnShutdown(begin)
	var unused sync.Map // by connection, the function that spares it
	s.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateNew {
			unused.Store(conn, context.AfterFunc(shutdown, func() { _ = conn.Close() }))
		} else if spare, ok := unused.LoadAndDelete(conn); ok {
			spare.(func() bool)()
		}
	}
}
