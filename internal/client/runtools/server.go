// Package runtools gives each run an MCP server of its own, on loopback. Its tools
// act on that run's todo alone, so the command needs neither of the worker's tokens.
package runtools

import (
	"crypto/rand"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

// URLVariable holds a run's URL in its command's environment. The URL is its own secret.
const URLVariable = "SWITCHBOARD_RUN_URL"

// maxRequest is far more than any tool's arguments.
const maxRequest = 1 << 20

// Server serves the runs of one worker.
type Server struct {
	base string
	http *http.Server
	runs sync.Map // from a URL's path to its *Run
}

// Listen takes a free port.
func Listen() (*Server, error) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{base: "http://" + socket.Addr().String() + "/"}
	s.http = &http.Server{Handler: http.MaxBytesHandler(http.HandlerFunc(s.serve), maxRequest), ReadTimeout: 10 * time.Second}
	go func() { _ = s.http.Serve(socket) }() // it returns once closed
	return s, nil
}

// Close ends every run's access.
func (s *Server) Close() { _ = s.http.Close() }

// Add serves a run's tools until remove is called. secret is the part of the URL that nobody else knows.
func (s *Server) Add(r *Run) (url, secret string, remove func()) {
	secret = rand.Text()
	s.runs.Store(secret, r)
	return s.base + secret, secret, func() { s.runs.Delete(secret) }
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	run, found := s.runs.Load(strings.TrimPrefix(r.URL.Path, "/"))
	if !found {
		http.NotFound(w, r)
		return
	}
	run.(*Run).ServeHTTP(w, r)
}
