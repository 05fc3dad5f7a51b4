package testbed

import (
	"io"
	"net/http"
	"testing"

	"github.com/tidwall/gjson"
)

// Gotify is a double that knows one token, and checks it before the body.
type Gotify struct {
	*Receiver
	token string
}

// NewGotify listens on loopback until the test ends.
func NewGotify(t testing.TB, token string) Gotify {
	g := Gotify{NewReceiver(t), token}
	g.Handle(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Method != http.MethodPost || r.URL.Path != "/message" {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		w.WriteHeader(g.status(r.Header, gjson.ParseBytes(body)))
	})
	return g
}

func (g Gotify) status(header http.Header, body gjson.Result) int {
	switch {
	case header.Get("X-Gotify-Key") != g.token:
		return http.StatusUnauthorized
	case body.Get("message").Str == "":
		return http.StatusBadRequest
	}
	return http.StatusOK
}

// Messages returns the title and the text of each that reached a person.
func (g Gotify) Messages() (told []string) {
	for _, call := range g.Calls() {
		if g.status(call.Header, call.Result) == http.StatusOK {
			told = append(told, call.Str("title")+"\n"+call.Str("message"))
		}
	}
	return told
}

// AddGotify gives the owner a sink and a connection of one name. The fields are the sink's.
func (o Owner) AddGotify(name, url, token string, fields ...J) {
	o.T.Helper()
	o.Do("POST /connections", J{"name": name, "kind": "gotify", "account_key": url, "secret": token}).OK()
	o.Do("POST /sinks", With(J{"name": name, "connection": name}, fields...)).OK()
}

// Phone gives the owner a sink named phone, and returns its far end, which takes every message.
func (o Owner) Phone(fields ...J) *Receiver {
	o.T.Helper()
	phone := NewReceiver(o.T)
	phone.Status(http.StatusOK)
	o.AddGotify("phone", phone.URL, "token", fields...)
	return phone
}
