package source

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"
)

const multipartType = "multipart/form-data; boundary=xx"

// multipartOf takes each part from after "form-data; " on.
func multipartOf(parts ...string) (body string) {
	for _, part := range parts {
		body += "--xx\r\nContent-Disposition: form-data; " + part + "\r\n"
	}
	return body + "--xx--\r\n"
}

func post(s *Source, rawQuery, body string, pairs ...string) Reading {
	return s.Read(Request{Method: http.MethodPost, Header: headers(pairs...), RawQuery: rawQuery, Body: []byte(body)})
}

func TestFormsAndDeclaredCharsetsAreDecoded(t *testing.T) {
	for _, c := range []struct{ contentType, body, want string }{
		{multipartType, multipartOf("name=title\r\n\r\nHello", "name=tag\r\n\r\na", "name=tag\r\n\r\n"), `{"title":"Hello","tag":["a",""]}`},
		{multipartType, multipartOf("name=payload\r\n\r\n{\"n\":1}"), `{"n":1}`},
		{multipartType, multipartOf("name=payload\r\n\r\n{\"n\":1}", "name=thumb; filename=t.jpg\r\nContent-Type: image/jpeg\r\n\r\n\xff\xd8\xff"),
			`{"payload":{"n":1},"thumb":{"filename":"t.jpg","content_type":"image/jpeg","size":3,"base64":"/9j/"}}`},
		{multipartType, multipartOf("name=log; filename=\"b.log\"\r\n\r\nok\n", "name=n\r\nContent-Type: application/json\r\n\r\n[1]"),
			`{"log":{"filename":"b.log","size":3,"text":"ok\n"},"n":[1]}`},
		{multipartType, multipartOf("name=a\r\nContent-Type: text/plain; charset=latin1\r\n\r\ncaf\xe9"), `{"a":"café"}`},
		{"application/json; charset=ISO-8859-1", "{\"a\":\"caf\xe9\"}", `{"a":"café"}`},
		{`text/plain;Charset="windows-1251"`, "\xc4\xe0", "Да"},
		{"text/plain; charset=Shift_JIS", "\x93\xfa\x96\x7b", "日本"},
		{"application/json; charset=utf-16be", "\x00[\x00]", "[]"},
		{"application/json", "\xff\xfe[\x00]\x00", "[]"},
		{"", "\xfe\xff\x00[\x00]", "[]"},
		{"text/plain; charset=latin1", "\uFEFFcafé", "café"},
		{formType + "; charset=ISO-8859-1", "a=caf%E9", `{"a":"café"}`},
		{"text/xml", "<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe9</a>", "<?xml version='1.0' encoding='UTF-8'?><a>é</a>"},
	} {
		for _, s := range []*Source{&generic, &anySigned, &standard} {
			if got := post(s, "", c.body, "Content-Type", c.contentType); string(got.Payload) != c.want || !got.Derived || got.Warnings != nil {
				t.Errorf("%s: %q as %s became %q, with %q", s.Name, c.body, c.contentType, got.Payload, got.Warnings)
			}
		}
		if got := post(&github, "", c.body, "Content-Type", c.contentType); got.Derived {
			t.Errorf("an unsigned %s changed what a forge signed", c.contentType)
		}
	}
}

func TestNothingIsGuessed(t *testing.T) {
	whole := multipartOf("name=a\r\n\r\n1", "name=b\r\n\r\n2")
	for _, c := range []struct{ contentType, body, warning string }{
		{"application/json", "{\"a\":\"caf\xe9\"}", "charset"},
		{"application/json", "[\x00]\x00", "charset"},
		{"text/plain; charset=klingon", "caf\xe9", "charset"},
		{"text/plain; charset=Shift_JIS", "\x93", "charset"},
		{"image/png; charset=ISO-8859-1", "\x89PNG\x00", "charset"},
		{"application/json", "// note\n{}", "not valid JSON"},
		{"application/json", `[{"n":NaN}]`, "not valid JSON"},
		{formType, `{"a":1,}`, "not valid JSON"},
		{"application/json", "\uFEFF" + `{"a":1,"a":"\ud800"}` + "\r\n", ""},
		{formType, "title=Disk 95% full&host=a", "--data-urlencode"},
		{formType, "title=Build & deploy failed", "--data-urlencode"},
		{formType, "title=caf%E9", "charset"},
		{formType, "Disk 95% full, load=9", ""},
		{"application/json", "", ""},
		{"text/plain", "[ERROR] disk full", ""},
		{"text/plain; charset=us-ascii", "café", ""},
		{"text/plain; charset=latin1", "plain", ""},
		{"text/xml", `<?xml version="1.0" encoding="utf-16"?><a>é</a>`, ""},
		{multipartType, strings.TrimSuffix(whole, "--xx--\r\n"), "multipart"},
		{multipartType, multipartOf("name=a\r\n\r\n1", "\r\n\r\nnameless"), "multipart"},
		{"multipart/form-data", whole, "multipart"},
	} {
		got := post(&generic, "", c.body, "Content-Type", c.contentType)
		if warned := strings.Join(got.Warnings, ""); string(got.Payload) != c.body || got.Derived || !strings.Contains(warned, c.warning) || (warned == "") != (c.warning == "") {
			t.Errorf("%q as %s became %q, with %q", c.body, c.contentType, got.Payload, warned)
		}
	}
}

func TestAFormEndsBeforeItsLastLineBreak(t *testing.T) {
	if got := post(&generic, "", "a=1%0A&host=db41 \r\n", "Content-Type", formType).Payload; string(got) != `{"a":"1\n","host":"db41"}` {
		t.Errorf("got %s", got)
	}
}

func TestAQueryIsKeptWithoutCredentials(t *testing.T) {
	for _, c := range []struct{ raw, want, title, warning string }{
		{"host=db41&state=down", `{"host":"db41","state":"down"}`, "host=db41 state=down", ""},
		{"title=Disk+full&t=a&t=b;c&load=95%&up", `{"title":"Disk full","t":["a","b;c"],"load":"95%","up":""}`, "Disk full", ""},
		{"author=al&issueKey=A-1&url=/x", `{"author":"al","issueKey":"A-1","url":"/x"}`, "author=al issueKey=A-1 url=/x", ""},
		{"a=1&apiKey=s&access_token=s&sig=s&next=%2Fsbw_1&sbw_1", `{"a":"1"}`, "a=1", "credentials: apiKey, access_token, sig, next"},
		{"a=1&pw=s&user[pass]=s&userPass=s&h=bearer+s", `{"a":"1"}`, "a=1", "credentials: pw, user[pass], userPass, h"},
		{"a=http://h/?n=1&cb=http://u:s@h/&next=http%3A%2F%2Fh%2F%3Ftoken%3Ds", `{"a":"http://h/?n=1"}`, "a=http://h/?n=1", "credentials: cb, next"},
		{"long=" + strings.Repeat("x", maxQuery) + "&a=1", `{"a":"1"}`, "a=1", "4 KiB: long"},
		{"", "", untitled, ""},
	} {
		got := post(&generic, c.raw, "")
		if warned := strings.Join(got.Warnings, ""); string(got.Query) != c.want || got.Facts.Title != c.title || !strings.HasSuffix(warned, c.warning) || (warned == "") != (c.warning == "") {
			t.Errorf("%.50q: got %s, titled %q, with %q", c.raw, got.Query, got.Facts.Title, warned)
		}
		if got := post(&anySigned, c.raw, ""); got.Query != nil {
			t.Errorf("kept %s, which nobody signed", got.Query)
		}
	}
}

func TestOnlyCredentialsAreTakenForCredentials(t *testing.T) {
	for name, kept := range map[string]bool{
		"x-event-key": true, "ce-partitionkey": true, "x-author": true, "x-keywords": true, "i-twilio-idempotency-token": true,
		"x-api-key": false, "x-routing-key": false, "x-authorization": false, "x-author-token": false, "x-event-key-secret": false,
	} {
		if got := strings.Contains(string(KeptHeaders(headers(name, "v"))), name); got != kept || (generic.CheckRead("headers", name) == nil) != kept {
			t.Errorf("%s: kept is %v, and a rule on it gets %v", name, got, generic.CheckRead("headers", name))
		}
	}
}

func TestARetryIsKnownByItsID(t *testing.T) {
	const cloudEvent = `{"specversion":"1.0","source":"/db","id":"7"}`
	for _, c := range []struct {
		body    string
		headers []string
		want    string
	}{
		{"{}", []string{"X-Atlassian-Webhook-Identifier", "7"}, "7"},
		{"{}", []string{"X-Idempotency-Key", "7"}, "7"},
		{"{}", []string{"Ce-Id", "7", "Ce-Source", "/db"}, "/db 7"},
		{cloudEvent, nil, "/db 7"},
		{"[" + cloudEvent + "]", nil, "/db 7"},
		{`[{"id":"7","topic":"/db","eventType":"a","eventTime":"t"}]`, nil, "/db 7"},
		{"[" + cloudEvent + "," + cloudEvent + "]", nil, ""},
		{`{"source":"/db","id":"7"}`, []string{"X-Request-Id", "7", "X-Webhook-Id", "7"}, ""},
	} {
		if got := post(&generic, "", c.body, c.headers...).Facts.DeliveryID; got != c.want {
			t.Errorf("%s with %q: got %q", c.body, c.headers, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(multipartType, "a=%ff&token=1", multipartOf("name=a; filename=b\r\n\r\n\xff", "name=payload\r\n\r\n{}"))
	f.Add("text/xml; charset=gbk", "validationToken=1", "<?xml version='1.0' encoding='gbk'?><a title='\xc4\xe0'/>")
	f.Add("", "", `[{"eventType":"Microsoft.EventGrid.SubscriptionValidationEvent"},{"challenge":1}]`)
	f.Fuzz(func(t *testing.T, contentType, rawQuery, body string) {
		got := post(&generic, rawQuery, body, "Content-Type", contentType)
		if got.Derived && !utf8.Valid(got.Payload) || !got.Derived && string(got.Payload) != body {
			t.Errorf("the payload is %q", got.Payload)
		}
		if got.Query != nil && (!json.Valid(got.Query) || len(got.Query) > maxQuery || strings.Contains(string(got.Query), urlTokenPrefix)) {
			t.Errorf("the query is %q", got.Query)
		}
		if said := got.Facts.Title + strings.Join(got.Warnings, ""); got.Facts.Title == "" || !printable(said) {
			t.Errorf("it says %q", said)
		}
	})
}
