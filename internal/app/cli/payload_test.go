package cli

import (
	"bufio"
	"encoding/base64"
	"encoding/binary"
	"io"
	"net/http"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/creack/pty"

	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

// hostile clears the screen, sets the window's title, returns the carriage and
// reverses the text, with both forms of CSI.
const hostile = "a\x1b[2J\x1b]0;x\a\u009b2J\r\u202e\x7fz"

// inbox returns a function that delivers a body to a new endpoint, and returns its todo's id.
func inbox(sh shell) func(body any, headers ...string) string {
	url := sh.json("endpoint vend agent --source generic").Get("webhook.ingest_url").Str
	return func(body any, headers ...string) string {
		return testbed.Send(sh.t, http.MethodPost, url, body, headers...).OK().Str("todos.0.id")
	}
}

func TestPayloadIsWrittenByteForByte(t *testing.T) {
	sh, _ := local(t)
	send := inbox(sh)
	for _, body := range []string{
		"",
		"\uFEFF{ \"id\": 1234567890123456789 }\r\n",
		hostile + "\x00",
		strings.Repeat("€", wire.MaxPart), // parts end inside a character
		strings.Repeat("x", wire.MaxPart) + "\xff\xfe",
	} {
		id := send(body)
		equal(t, sh.run("todo payload", id).prints().stdout, body)

		part := sh.json("todo payload", id)
		binary, _ := base64.StdEncoding.DecodeString(part.Get("data_base64").Str)
		equal(t, part.Get("data").Str+string(binary), body)
	}
	sh.run("todo show --raw", send(strings.Repeat("x", 100_000))).prints("100000 bytes", "todo payload")
	sh.run("todo show --raw", send("\xff\xfe")).prints("not text")
}

func TestATerminalGetsAPayloadWithoutControlCharacters(t *testing.T) {
	sh, _ := local(t)
	id := inbox(sh)(hostile + "\x9b\tend\r\n")
	screen, terminal, err := pty.Open()
	if err != nil {
		dbtest.Lacks(t, "a pseudo-terminal")
	}
	defer screen.Close()
	defer terminal.Close()
	if code := execute(t.Context(), []string{"todo", "payload", id}, nil, terminal, io.Discard); code != exitDone {
		t.Fatalf("exit %d", code)
	}
	line, _ := bufio.NewReader(screen).ReadString('\n')
	equal(t, strings.ReplaceAll(line, "\uFFFD", "?"), "a?[2J?]0;x??2J???z?\tend\r\n") // the terminal adds the \r
}

func TestNoOutputCarriesControlCharacters(t *testing.T) {
	sh, _ := local(t)
	send := inbox(sh)
	asText, asJSON := send(hostile, "X-Note", "\u009b2J"), send(testbed.J{"title": hostile, "type": hostile})
	outputs := []outcome{sh.run("todo claim --claimant", hostile, asJSON)}
	sh.run("todo complete --text --result", hostile, "--summary", hostile, asJSON).prints()

	lines := []string{"todo list", "event list", "todo show " + asText, "todo show " + asJSON, "todo show --raw " + asText, "todo show --raw " + asJSON}
	for _, id := range sh.json("event list").Get("events.#.id").Array() {
		lines = append(lines, "event show "+id.Str)
	}
	webhook := sh.json("webhook list").Get("webhooks.0.id").Str
	rules := testbed.J{"params": testbed.J{hostile: hostile}, "rules": []testbed.J{{"expr": "true # \u202e2J", "action": testbed.J{"quarantine": true}}}}
	outputs = append(outputs, sh.with(string(testbed.Bytes(rules, true))).run("webhook rules set", webhook, "-"))
	send(testbed.J{"title": hostile})
	lines = append(lines, "quarantine list", "webhook rules get "+webhook, "webhook rules test "+webhook)
	for _, line := range lines {
		outputs = append(outputs, sh.run(line), sh.run(line, "--json"))
	}
	for _, o := range outputs {
		o.prints("2J")
	}
	for _, o := range append(outputs, sh.run("todo list --"+strings.ReplaceAll(hostile, "\r", "")).fails(exitUsage, "2J")) {
		if strings.ContainsAny(o.stdout+o.stderr, "\x1b\a\u009b\r\u202e\x7f") {
			t.Errorf("%q printed %q", o.line, o.stdout+o.stderr)
		}
	}
	equal(t, sh.json("todo show", asJSON).Get("payload.title").Str, hostile)
}

func inUTF16(order binary.AppendByteOrder, s string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestFilesAreReadAsEditorsSaveThem(t *testing.T) {
	sh, _ := local(t)
	sh.run("endpoint vend agent").prints()
	const (
		saved = "{\r\n  \"id\": 1234567890123456789,\r\n  \"text\": \"<café> 🎨\"\r\n}\r\n"
		want  = `{"id":1234567890123456789,"text":"<café> 🎨"}`
	)
	for _, content := range []string{saved, "\uFEFF" + saved, inUTF16(binary.LittleEndian, "\uFEFF"+saved), inUTF16(binary.BigEndian, "\uFEFF"+saved)} {
		id := sh.id("todo add x --payload-file", sh.file(content))
		equal(t, sh.json("todo claim", id).Get("payload").Raw, want)
		sh.with(content).run("todo complete --result-file -", id).prints()
		equal(t, sh.json("todo show", id).Get("result").Raw, want)
	}
	id := sh.with("\uFEFF{not JSON\r\n").id("todo add x --text --payload-file -")
	equal(t, sh.json("todo show", id).Get("payload").Str, "{not JSON\r\n")
}

func TestAFileThatWouldBeMisreadIsRefused(t *testing.T) {
	sh, _ := local(t)
	sh.run("endpoint vend agent").prints()
	for content, word := range map[string]string{
		"{\n\"a\": 1,\n}":                  "not JSON at line 3",
		"{}\n{}\n":                         "not JSON at line 2",
		"plain words":                      "--text",
		"[\n\"caf\xe9\"]":                  "line 2 is not UTF-8",
		inUTF16(binary.LittleEndian, "{}"): "not UTF-8",
		"\uFEFF\r\n":                       "is empty",
		strings.Repeat("1", 25<<20+1):      "25 MiB",
	} {
		sh.with(content).run("todo add x --payload-file -").fails(exitRefused, "--payload-file", word)
	}
	sh.run("todo add x --payload-file", t.TempDir()).fails(exitRefused, "--payload-file")
	sh.run("todo list").prints("No todos.")
}

func TestABriefAPathAndTheHistoryAreShown(t *testing.T) {
	sh, _ := local(t)
	send := inbox(sh)
	alert := testbed.J{"status": "firing", "groupKey": "disk", "alerts": []testbed.J{{"labels": testbed.J{"host": "db1"}}}}
	first, second := send(alert), send(alert)
	equal(t, sh.run("todo payload --path alerts[0].labels", first).prints().stdout, `{"host":"db1"}`)
	sh.run("todo show --inline-bytes 0", first).prints("Brief", `"host": "db1"`)
	sh.run("todo claim --inline-bytes 10", first).prints("Brief", `"host": "db1"`)
	sh.run("todo complete --summary freed", first).prints()
	sh.run("todo claim", second).prints("Earlier todo "+first, "freed")
}
