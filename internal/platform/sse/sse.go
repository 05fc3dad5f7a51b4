// Package sse writes server-sent events that proxies pass on at once.
package sse

import (
	"encoding/json"
	"io"
	"net/http"
	"time"
)

const writeTimeout = 15 * time.Second

// Stream is an answer that has begun.
type Stream struct {
	w       http.ResponseWriter
	control *http.ResponseController
}

// Start lifts the server's time limits from the request. The headers go out with the first write.
func Start(w http.ResponseWriter) Stream {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store, no-transform")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold events back
	s := Stream{w, http.NewResponseController(w)}
	_ = s.control.SetReadDeadline(time.Time{})
	return s
}

// Send reports whether the client is still there. data is encoded as JSON, which keeps it on one line.
func (s Stream) Send(event string, data any) bool {
	encoded, err := json.Marshal(data)
	return err == nil && s.write("event: "+event+"\ndata: "+string(encoded)+"\n\n")
}

// Ping writes a comment, which keeps an idle stream open.
func (s Stream) Ping() bool { return s.write(":\n\n") }

// write clears its deadline, since over HTTP/2 one that passes ends the stream even between writes.
func (s Stream) write(text string) bool {
	_ = s.control.SetWriteDeadline(time.Now().Add(writeTimeout))
	_, err := io.WriteString(s.w, text)
	return err == nil && s.control.Flush() == nil && s.control.SetWriteDeadline(time.Time{}) == nil
}
