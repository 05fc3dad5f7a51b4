package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
)

// newReceiver listens on loopback for the notices of hooks, each of which has
// its number as its path. It answers when received returns.
func newReceiver(received func(hook int, r *http.Request)) *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hook, err := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/"))
		if err != nil || r.Header.Get("Webhook-Signature") == "" {
			http.Error(w, "not a signed notice", http.StatusBadRequest)
			return
		}
		if _, err := io.Copy(io.Discard, r.Body); err == nil {
			received(hook, r)
			w.WriteHeader(http.StatusNoContent)
		}
	}))
}
