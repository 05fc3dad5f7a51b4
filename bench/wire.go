package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

// answerTimeout is how long the last request of a run may take. GitHub gives
// up after the same time.
const answerTimeout = 10 * time.Second

var errPutOff = errors.New("the server had no place for the connection")

// wire is a keep-alive connection. The load generator shares its cores with the
// server, so it writes prebuilt bytes instead of going through http.Client.
type wire struct {
	conn    net.Conn
	answers *bufio.Reader
	body    bytes.Buffer
	release func() bool
	// reconnect replaces the connection.
	reconnect func() error
	// spent is set once the server has said that it closes the connection.
	spent bool
}

// dial returns a wire that works until ctx ends.
func dial(ctx context.Context, addr string) (*wire, error) {
	w := &wire{}
	w.reconnect = func() error {
		dialer := net.Dialer{Timeout: answerTimeout}
		conn, err := dialer.DialContext(ctx, "tcp", addr)
		if err != nil {
			return err
		}
		if w.conn != nil {
			w.close()
		}
		w.conn, w.answers, w.release, w.spent = conn, bufio.NewReader(conn), context.AfterFunc(ctx, func() { conn.Close() }), false
		return nil
	}
	if err := w.reconnect(); err != nil {
		return nil, err
	}
	return w, nil
}

func (w *wire) close() {
	w.release()
	w.conn.Close()
}

// exchange fails on any status but the one wanted. The body is valid until the next call.
func (w *wire) exchange(request []byte, want int) ([]byte, error) {
	if w.spent {
		if err := w.reconnect(); err != nil {
			return nil, err
		}
	}
	if _, err := w.conn.Write(request); err != nil {
		return nil, err
	}
	resp, err := http.ReadResponse(w.answers, nil)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if w.spent = resp.Close; resp.StatusCode != want {
		return nil, unexpectedAnswer(resp)
	}
	w.body.Reset()
	_, err = w.body.ReadFrom(resp.Body)
	return w.body.Bytes(), err
}

func unexpectedAnswer(resp *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 1024)) // the status is the news
	if resp.Header.Get("Retry-After") != "" && bytes.Contains(body, []byte("SWITCHBOARD_MAX_CONNECTIONS")) {
		return errPutOff
	}
	return fmt.Errorf("answered %s: %s", resp.Status, body)
}

// roundTrip makes one request with net/http. Headers are names and values in turn.
func roundTrip(ctx context.Context, client *http.Client, method, url string, body io.Reader, headers ...string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	return client.Do(req)
}
