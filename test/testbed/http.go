package testbed

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/account/owner"
)

// Client follows no redirect, so a test sees any that a server sends.
var Client = &http.Client{
	Timeout:       Patience,
	Transport:     &http.Transport{MaxIdleConnsPerHost: 128},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// J is a JSON object. Tests spell out field names, and do not borrow the
// server's types, because the names are what users rely on.
type J = map[string]any

// Answer is the result of a call through any door.
type Answer struct {
	gjson.Result
	// Code and Message are set if the call was refused.
	Code, Message string
	// Status and Header are set for plain HTTP.
	Status int
	Header http.Header
	t      testing.TB
}

// Str is the text at a gjson path.
func (a Answer) Str(path string) string { return a.Get(path).String() }

// OK ends the test unless the call succeeded.
func (a Answer) OK() Answer {
	a.t.Helper()
	if a.Code != "" || a.Status >= 300 {
		a.t.Fatalf("refused: %d %s: %s %.300s", a.Status, a.Code, a.Message, a.Raw)
	}
	return a
}

// Refused checks the code, and that the message holds each of the words.
func (a Answer) Refused(code string, words ...string) Answer {
	a.t.Helper()
	if a.Code != code {
		a.t.Errorf("want %s, got %d %s: %s %.300s", code, a.Status, a.Code, a.Message, a.Raw)
	}
	for _, word := range words {
		if !strings.Contains(a.Message, word) {
			a.t.Errorf("%q is not in the message %q", word, a.Message)
		}
	}
	return a
}

// Has checks that the call succeeded, and the value at each gjson path. nil
// stands for null or absent.
func (a Answer) Has(want J) Answer {
	a.t.Helper()
	a.OK()
	for path, value := range want {
		var got, wanted any
		_ = json.Unmarshal([]byte(a.Get(path).Raw), &got) // absent stays nil
		_ = json.Unmarshal(Bytes(value, true), &wanted)
		if !bytes.Equal(Bytes(got, true), Bytes(wanted, true)) {
			a.t.Errorf("%s is %.200s, want %.200s, in %.600s", path, Bytes(got, true), Bytes(wanted, true), a.Raw)
		}
	}
	return a
}

// Bytes encodes v as JSON. Unless strict, a string or []byte is taken as it
// is, and nil is nothing.
func Bytes(v any, strict bool) []byte {
	if !strict {
		switch v := v.(type) {
		case nil:
			return nil
		case string:
			return []byte(v)
		case []byte:
			return v
		}
	}
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// Send makes one request. headers is names and values in turn. It is safe to
// call from any goroutine: a request that fails has the code "network".
func Send(t testing.TB, method, url string, body any, headers ...string) Answer {
	failed := func(err error) Answer { return Answer{Code: "network", Message: err.Error(), t: t} }
	request, err := http.NewRequestWithContext(t.Context(), method, url, bytes.NewReader(Bytes(body, false)))
	if err != nil {
		return failed(err)
	}
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := Client.Do(request)
	if err != nil {
		return failed(err)
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return failed(err)
	}
	a := Answer{Result: gjson.Result{Type: gjson.JSON, Raw: string(data)}, Status: response.StatusCode, Header: response.Header, t: t}
	if response.Header.Get("Content-Type") == "application/problem+json" {
		a.Code, a.Message = a.Str("code"), a.Str("detail")
	}
	return a
}

// GitHub returns the headers of a signed GitHub delivery with a fresh id.
func GitHub(secret, event string, body []byte) []string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return []string{"X-GitHub-Event", event, "X-GitHub-Delivery", rand.Text(), "X-Hub-Signature-256", "sha256=" + hex.EncodeToString(mac.Sum(nil))}
}

// Owner is a person who calls the API of the server at URL.
type Owner struct {
	T        testing.TB
	URL, Key string
	// Team, if set, is the slug of the team that every call is for.
	Team string

	bed *Bed
}

// Owner adds a person, as the admin command does.
func (s *Server) Owner() Owner {
	s.bed.T.Helper()
	return s.bed.person(s.LocalURL)
}

func (b *Bed) person(serverURL string) Owner {
	b.T.Helper()
	added, err := (&owner.Owners{DB: b.DB, Clock: b.Clock}).Add(b.T.Context(), rand.Text())
	if err != nil {
		b.T.Fatal(err)
	}
	return Owner{T: b.T, URL: serverURL, Key: added.APIKey, bed: b}
}

// On is the same person at another server.
func (o Owner) On(s *Server) Owner {
	o.URL = s.LocalURL
	return o
}

// Do calls a route such as "POST /endpoints".
func (o Owner) Do(route string, body any) Answer {
	method, path, _ := strings.Cut(route, " ")
	if o.Team != "" {
		path, query, _ := strings.Cut(path, "?")
		return o.For("").Do(method+" "+path+"?team="+o.Team+"&"+query, body)
	}
	return Send(o.T, method, o.URL+"/api/v1"+path, body, "Authorization", "Bearer "+o.Key)
}

// Metric returns one series, such as `switchboard_queue_todos{queue="inbox",state="done"}`,
// or 0 if there is none. Labels are in alphabetical order.
func (s *Server) Metric(series string) float64 {
	s.bed.T.Helper()
	return Metric(s.bed.T, s.LocalURL, series)
}

// Metric is the same for any server whose token is MetricsToken.
func Metric(t testing.TB, serverURL, series string) float64 {
	t.Helper()
	page := Send(t, http.MethodGet, serverURL+"/metrics", nil, "Authorization", "Bearer "+MetricsToken, "Accept-Encoding", "identity").OK()
	for line := range strings.Lines(page.Raw) {
		if value, ok := strings.CutPrefix(line, series+" "); ok {
			n, _ := strconv.ParseFloat(strings.TrimSpace(value), 64)
			return n
		}
	}
	return 0
}
