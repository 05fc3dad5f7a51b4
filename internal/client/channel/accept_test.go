package channel

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"strings"
	"testing"

	"github.com/jonboulle/clockwork"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/client/remote"
	"github.com/switchboard/switchboard/test/testbed"
)

func TestAClientOfTheStatelessRevisionFallsBackOnInitialize(t *testing.T) {
	r := newRig(t)
	stdin, stdout, _ := r.run(clockwork.NewFakeClockAt(testbed.Monday))
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(),
		&sdk.IOTransport{Reader: stdout, Writer: stdin}, &sdk.ClientSessionOptions{ProtocolVersion: "2026-07-28"})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	if got := session.InitializeResult(); got.ProtocolVersion != "2025-11-25" || got.Capabilities.Experimental["claude/channel"] == nil {
		t.Errorf("negotiated %s with %v", got.ProtocolVersion, got.Capabilities.Experimental)
	}
	if list, err := session.ListTools(t.Context(), nil); err != nil || len(list.Tools) == 0 {
		t.Errorf("tools: %v, %v", list, err)
	}
}

func TestTheHandshakeNeedsNoServer(t *testing.T) {
	r := newRig(t)
	r.stop()
	c := r.client()
	for asked, agreed := range map[string]string{
		"2025-03-26": "2025-03-26", "2025-06-18": "2025-06-18", "2025-11-25": "2025-11-25", "2026-07-28": "2025-11-25", "2099-01-01": "2025-11-25",
	} {
		c.say(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"` + asked + `"}}`)
		c.expect("result.protocolVersion", `"`+agreed+`"`, "result.capabilities.experimental.claude/channel", "{}")
	}
}

// oddLines has the id and the error code of the reply to each.
var oddLines = map[string][2]string{
	`{"jsonrpc":"2.0","id":1,"method":"server/discover"}`:                                                                        {"1", "-32601"},
	`{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}`: {"1", "-32601"},
	`{"jsonrpc":"2.0","id":"a","method":"prompts/list"}`:                                                                         {`"a"`, "-32601"},
	`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"none"}}`:                                                    {"1", "-32602"},
	`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":[]}`:                                                                 {"1", "-32602"},
	`{"jsonrpc":"2.0","id":12345678901234567890,"method":"ping"}` + "\r":                                                         {"12345678901234567890", ""},
	`{"jsonrpc":"2.0","id":null,"method":"ping"}`:                                                                                {"null", "-32600"},
	`{"jsonrpc":"2.0","id":1,"method":7}`:                                                                                        {"1", "-32600"},
	`{"id":1,"method":"ping"}`:                                                                                                   {"1", "-32600"},
	`[]`:                                                                                                                         {"null", "-32600"},
	`null`:                                                                                                                       {"null", "-32600"},
	`{"jsonrpc":`:                                                                                                                {"null", "-32700"},
}

func TestOddLinesAreAnsweredAndTheSessionGoesOn(t *testing.T) {
	c := newRig(t).client()
	for line, want := range oddLines {
		c.say(line)
		c.expect("id", want[0], "error.code", want[1])
	}
	for _, ignored := range []string{"", " ", `{"jsonrpc":"2.0","method":"other"}`, `{"jsonrpc":"2.0","id":1,"result":{}}`, `[{"jsonrpc":"2.0","method":"other"}]`} {
		c.say(ignored)
	}
	c.cancel("404")
	c.expectNoMore()
}

func TestABatchGetsOneLine(t *testing.T) {
	c := newRig(t).client()
	c.say(`[{"jsonrpc":"2.0","id":1,"method":"tools/list"},{"jsonrpc":"2.0","method":"other"},{"jsonrpc":"2.0","id":2,"method":"ping"},3]`)
	c.expect("#.id", "[1,2,null]", `0.result.tools.#(name=="claim").name`, `"claim"`)
}

func FuzzInput(f *testing.F) {
	for line := range oddLines {
		f.Add(line)
		f.Add("[" + line + "]\n" + `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	}
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"initialize"}` + "\n" + `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	f.Fuzz(func(t *testing.T, input string) {
		var out bytes.Buffer
		nowhere := &remote.Endpoint{URL: "none:"} // no call to it opens a socket
		err := Run(Config{Endpoint: nowhere, In: strings.NewReader(input), Out: &out, Log: slog.New(slog.DiscardHandler), Clock: clockwork.NewFakeClockAt(testbed.Monday)})
		if err != nil || strings.Count(out.String(), "\n") > strings.Count(input, "\n")+1 {
			t.Fatalf("%v, after %q", err, &out)
		}
		for line := range strings.Lines(out.String()) {
			for _, reply := range gjson.Parse(line).Array() {
				if !json.Valid([]byte(line)) || reply.Get("jsonrpc").Str != "2.0" || !reply.Get("id").Exists() ||
					reply.Get("result").Exists() == reply.Get("error").Exists() {
					t.Errorf("not a reply: %q", line)
				}
			}
		}
	})
}
