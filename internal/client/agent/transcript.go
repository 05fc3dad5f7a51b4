package agent

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/switchboard/switchboard/internal/platform/text"
)

const (
	// shownResult is how many bytes of a tool's input, and of its result, the log has.
	shownResult = 2 << 10
	// mostOpenCalls bounds what an agent that never ends its calls can make us keep.
	mostOpenCalls = 1000
)

// transcript turns an agent's updates into lines that a person can read. What the
// agent says stands as it is, a tool call begins with >, and the worker's own words with !.
type transcript struct {
	to io.Writer
	// mask comes before any cut, which would leave the start of a secret unknown to the log's own masks.
	mask func(string) string
	// calls is the tool calls that have not ended.
	calls map[acp.ToolCallId]*toolCall
	// acted is set once there has been a tool call.
	acted        bool
	beforeActing func()
	// speaker is where the last text came from.
	speaker stream
	// begun is set while the last line has no end, and closed once nothing more may be written.
	begun, closed bool
}

// toolCall is what is known of one, since each update has only what changed.
type toolCall struct {
	name, title string
	kind        acp.ToolKind
	input       string
	paths       []string
	result      string
	shown       string
}

func (t *transcript) write(s string) {
	s = text.Output(s)
	if s == "" || t.closed {
		return
	}
	_, _ = io.WriteString(t.to, s)
	t.begun = !strings.HasSuffix(s, "\n")
}

// stream is a source of text that comes in pieces.
type stream int

const (
	messages stream = iota
	stderr
)

// from begins a new line if the last piece was another stream's.
func (t *transcript) from(speaker stream, piece string) {
	if t.begun && speaker != t.speaker {
		t.write("\n")
	}
	t.speaker = speaker
	t.write(piece)
}

func (t *transcript) line(s string) {
	if t.begun {
		t.write("\n")
	}
	t.write(s + "\n")
}

func (t *transcript) cut(s string) string { return text.Cut(t.mask(s), shownResult) }

func (t *transcript) close() {
	if t.begun {
		t.write("\n")
	}
	t.closed = true
}

func (t *transcript) add(u acp.SessionUpdate) {
	switch {
	case u.AgentMessageChunk != nil && u.AgentMessageChunk.Content.Text != nil:
		t.from(messages, u.AgentMessageChunk.Content.Text.Text)
	case u.ToolCall != nil:
		c := u.ToolCall
		t.change(acp.ToolCallUpdate{
			ToolCallId: c.ToolCallId, Name: acp.PatchFromPtr(c.Name), Title: acp.PatchSet(c.Title), Kind: acp.PatchSet(c.Kind), Status: acp.PatchSet(c.Status),
			RawInput: acp.PatchSet(c.RawInput), Locations: acp.PatchSet(c.Locations), Content: acp.PatchSet(c.Content),
		})
	case u.ToolCallUpdate != nil:
		c := u.ToolCallUpdate
		t.change(acp.ToolCallUpdate{
			ToolCallId: c.ToolCallId, Name: c.Name, Title: c.Title, Kind: c.Kind, Status: c.Status, RawInput: c.RawInput, Locations: c.Locations, Content: c.Content,
		})
	}
}

// change applies an update to a tool call, and returns the call.
func (t *transcript) change(u acp.ToolCallUpdate) *toolCall {
	c := t.calls[u.ToolCallId]
	if c == nil {
		c = &toolCall{}
	}
	name, _ := u.Name.Value()
	title, _ := u.Title.Value()
	kind, _ := u.Kind.Value()
	c.name, c.title, c.kind = cmp.Or(name, c.name), cmp.Or(t.cut(title), c.title), cmp.Or(kind, c.kind)
	if input, _ := u.RawInput.Value(); len(input) > len("{}") {
		c.input = t.cut(string(input))
	}
	locations, _ := u.Locations.Value()
	for _, location := range locations {
		c.addPath(location.Path)
	}
	contents, _ := u.Content.Value()
	for _, content := range contents {
		if content.Diff != nil {
			c.addPath(content.Diff.Path)
		} else if content.Content != nil && content.Content.Content.Text != nil {
			c.result = t.cut(content.Content.Content.Text.Text)
		}
	}
	if !t.acted && t.beforeActing != nil {
		t.beforeActing()
	}
	t.acted = true
	status, _ := u.Status.Value()
	ended := status == acp.ToolCallStatusCompleted || status == acp.ToolCallStatusFailed
	if ended || status == acp.ToolCallStatusInProgress { // before that, its title says little
		t.show(c)
	}
	if ended {
		t.result(c, status)
		delete(t.calls, u.ToolCallId)
	} else if len(t.calls) < mostOpenCalls {
		t.calls[u.ToolCallId] = c
	}
	return c
}

func (c *toolCall) addPath(path string) {
	if !slices.Contains(c.paths, path) {
		c.paths = append(c.paths, path)
	}
}

// show names a call once.
func (t *transcript) show(c *toolCall) {
	if c.shown == "" {
		c.shown = "> " + text.Line(cmp.Or(c.title, c.name, "a tool"), 200)
		if c.kind == acp.ToolKindExecute && strings.Contains(c.title, " ") { // the title is the command
			t.line("> " + c.title)
		} else {
			t.line(c.shown + text.Prefixed(" ", c.input))
		}
	}
}

func (t *transcript) result(c *toolCall, status acp.ToolCallStatus) {
	if status == acp.ToolCallStatusFailed {
		t.line(c.shown + " failed")
	}
	for line := range strings.Lines(strings.TrimSpace(c.result)) {
		t.line("  " + strings.TrimRight(line, "\r\n"))
	}
}
