//go:build unix

package work_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed/program"
)

// fakeAgentArg makes the test's own program an agent. The next argument is its kind: http
// or stdio, for how it reaches its tools, or the way in which it fails before any prompt.
const fakeAgentArg = "be-an-agent"

// fakeAgent does what a todo's title says, step by step. It is for what real agents can't be made to do.
type fakeAgent struct {
	kind  string
	conn  *acp.Connection
	tools []acp.McpServer
	// steps is those of the turns to come.
	steps    []string
	canceled chan struct{}
}

func beAnAgent(kind string) {
	switch kind {
	case "exits":
		os.Exit(3)
	case "deaf":
		time.Sleep(time.Hour)
	}
	slog.SetDefault(slog.New(slog.DiscardHandler)) // or the library's last line would be in some logs and not in others
	a := &fakeAgent{kind: kind, canceled: make(chan struct{})}
	ready := make(chan struct{})
	a.conn = acp.NewConnection(func(ctx context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
		<-ready
		return a.handle(ctx, method, params)
	}, os.Stdout, os.Stdin)
	close(ready)
	<-a.conn.Done()
}

// noteDown adds a line to a file in the test's folder.
func noteDown(name, line string) {
	file := program.Must(os.OpenFile(os.Getenv("HOME")+"/"+name, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	fmt.Fprintln(file, line)
	program.Check(file.Close())
}

func (a *fakeAgent) handle(ctx context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	var session acp.ResumeSessionRequest
	switch method {
	case acp.AgentMethodInitialize:
		return J{"protocolVersion": 1, "agentInfo": J{"name": "fake", "version": "1"},
			"agentCapabilities": J{"loadSession": true, "mcpCapabilities": J{"http": a.kind != "stdio"}}}, nil
	case acp.AgentMethodSessionNew, acp.AgentMethodSessionLoad:
		program.Check(json.Unmarshal(params, &session))
		if a.tools = session.McpServers; a.kind == "signed-out" {
			return nil, acp.NewAuthRequired(nil)
		}
		if session.SessionId == "" {
			session.SessionId = acp.SessionId("session-" + strconv.Itoa(os.Getpid()))
		} else if _, err := os.Stat("forgotten"); err == nil {
			return nil, acp.NewInvalidParams("no such session")
		} else {
			a.update(ctx, acp.UpdateAgentMessageText("Replayed words"))
		}
		noteDown("sessions", string(session.SessionId))
		return J{"sessionId": session.SessionId}, nil
	case acp.AgentMethodSessionCancel:
		close(a.canceled)
		return nil, nil
	case acp.AgentMethodSessionPrompt:
		return a.turn(ctx, gjson.GetBytes(params, "prompt.0.text").Str)
	}
	return nil, acp.NewMethodNotFound(method)
}

func (a *fakeAgent) update(ctx context.Context, u acp.SessionUpdate) {
	program.Check(a.conn.SendNotification(ctx, acp.ClientMethodSessionUpdate, acp.SessionNotification{SessionId: "any", Update: u}))
}

func (a *fakeAgent) turn(ctx context.Context, prompt string) (any, *acp.RequestError) {
	noteDown("prompts", prompt)
	if _, todo, first := strings.Cut(prompt, "<todo>"); first {
		a.steps = strings.Split(gjson.Get(todo, "title").Str, "; ")
	}
	for len(a.steps) > 0 {
		verb, rest, _ := strings.Cut(a.steps[0], " ")
		a.steps = a.steps[1:]
		switch verb {
		case "say":
			a.update(ctx, acp.UpdateAgentMessageText(os.ExpandEnv(rest)+"\n"))
		case "flood":
			for range 5000 {
				fmt.Println(`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"any","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"."}}}}`)
			}
		case "cost":
			a.update(ctx, acp.SessionUpdate{UsageUpdate: &acp.SessionUsageUpdate{SessionUpdate: "usage_update", Cost: &acp.Cost{Amount: gjson.Parse(rest).Num, Currency: "USD"}}})
		case "ask":
			answer := program.Must(acp.SendRequest[json.RawMessage](a.conn, ctx, acp.ClientMethodSessionRequestPermission, J{
				"sessionId": "any", "toolCall": J{"toolCallId": rest, "title": "Do a thing", "kind": rest},
				"options": []J{{"optionId": "always", "name": "", "kind": "allow_always"}, {"optionId": "yes", "name": "", "kind": "allow_once"}, {"optionId": "no", "name": "", "kind": "reject_once"}},
			}))
			noteDown("answers", rest+":"+gjson.GetBytes(answer, "outcome.optionId").Str)
		case "call":
			tool, arguments, _ := strings.Cut(rest, " ")
			a.update(ctx, acp.UpdateAgentMessageText(a.call(ctx, tool, arguments)+"\n"))
		case "finish":
			a.call(ctx, verb, `{"summary":"Its own words","outcome":"`+rest+`"}`)
		case "touch":
			program.Check(os.WriteFile(rest, nil, 0o600))
		case "print":
			fmt.Println(rest)
		case "crash":
			os.Exit(9)
		case "wait":
			<-a.canceled
		case "hang":
			time.Sleep(time.Hour)
		case "error":
			return nil, acp.NewRequestError(-32603, rest, nil)
		case "stop":
			return J{"stopReason": rest}, nil
		}
	}
	return J{"stopReason": "end_turn", "usage": J{"inputTokens": 10, "cachedReadTokens": 5, "outputTokens": 2, "totalTokens": 17}}, nil
}

// call returns a tool's answer, after the names of all that are offered.
func (a *fakeAgent) call(ctx context.Context, tool, arguments string) string {
	var transport mcp.Transport
	if s := a.tools[0].Stdio; s != nil {
		cmd := exec.Command(s.Command, s.Args...)
		cmd.Env = []string{s.Env[0].Name + "=" + s.Env[0].Value}
		transport = &mcp.CommandTransport{Command: cmd}
	} else {
		transport = &mcp.StreamableClientTransport{Endpoint: a.tools[0].Http.Url}
	}
	session := program.Must(mcp.NewClient(&mcp.Implementation{Name: "fake"}, nil).Connect(ctx, transport, nil))
	defer session.Close()
	var names []string
	for _, offered := range program.Must(session.ListTools(ctx, nil)).Tools {
		names = append(names, offered.Name)
	}
	result := program.Must(session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)}))
	return fmt.Sprint(names, " ", result.Content[0].(*mcp.TextContent).Text)
}
