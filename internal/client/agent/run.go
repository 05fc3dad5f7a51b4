package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/switchboard/switchboard/internal/client/runtools"
	"github.com/switchboard/switchboard/internal/platform/version"
	"github.com/switchboard/switchboard/internal/wire"
)

// cancelTime is how long an agent may take to end its turn when told to. Some say only then what it cost.
const cancelTime = 2 * time.Second

var (
	errUnfinished = errors.New("the agent ended its turn twice without calling finish")
	errRefusal    = errors.New("the model refused to go on")
)

// run is one agent's process, from its start to its end.
type run struct {
	*Agent
	Job
	link *link
	idle time.Duration

	info acp.Implementation
	can  acp.AgentCapabilities

	// mu guards the rest, which the agent's updates and requests share with the conversation.
	mu         sync.Mutex
	session    session
	meter      meter
	transcript transcript
	// replaying is set while an agent repeats an earlier run's updates.
	replaying bool
	// awaitedModel is set if it went silent in a turn, with no tool running.
	awaitedModel bool
	refused      []acp.ToolKind
}

// session is what a run leaves for the subject's next.
type session struct {
	Agent string
	ID    acp.SessionId
	// Cost is the last that the agent reported for it.
	Cost float64
}

func (a *Agent) begin(job Job, idle time.Duration) *run {
	r := &run{Agent: a, Job: job, idle: idle, transcript: transcript{to: job.Log, mask: job.Mask, calls: map[acp.ToolCallId]*toolCall{}}}
	if job.Folder != nil { // an agent has read its settings by the time that it calls a tool
		r.transcript.beforeActing = job.Folder.PutBack
	}
	r.link = connect(job.Process, r, idle)
	return r
}

func (r *run) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

// greet offers the agent no files and no terminal of ours: it has its own, inside its confinement.
func (r *run) greet(ctx context.Context) error {
	hello, err := call[acp.InitializeResponse](ctx, r.link, acp.AgentMethodInitialize, acp.InitializeRequest{
		ProtocolVersion: acp.ProtocolVersionNumber, ClientInfo: &acp.Implementation{Name: wire.ServerName, Version: version.String()},
	})
	if err != nil {
		return err
	}
	if hello.ProtocolVersion != acp.ProtocolVersionNumber {
		return fmt.Errorf("the agent speaks version %d of the protocol, and the worker %d", hello.ProtocolVersion, acp.ProtocolVersionNumber)
	}
	if hello.AgentInfo != nil {
		r.info = *hello.AgentInfo
	}
	r.can = hello.AgentCapabilities
	return nil
}

// work goes on in the subject's session, or else in a new one.
func (r *run) work(ctx context.Context) error {
	var earlier session
	if json.Unmarshal(r.Folder.Note(), &earlier) != nil || earlier.ID == "" || earlier.Agent != r.info.Name {
		return r.startAfresh(ctx)
	}
	err := r.resume(ctx, earlier)
	if err == nil {
		err = r.converse(ctx)
	}
	if !r.blamesSession(ctx, err) {
		return err
	}
	r.locked(func() {
		earlier = r.session
		r.keep(session{})
	})
	if r.link.lost.Err() != nil {
		return err
	}
	r.locked(func() { r.transcript.line("! the earlier session can't go on, so a new one starts: " + r.explain(err)) })
	err = r.startAfresh(ctx)
	if r.blamesSession(ctx, err) { // so the fault lies elsewhere, as with a bad key or a model that is down
		r.locked(func() { r.keep(earlier) })
	}
	return err
}

func (r *run) startAfresh(ctx context.Context) error {
	made, err := call[acp.NewSessionResponse](ctx, r.link, acp.AgentMethodSessionNew, acp.NewSessionRequest{Meta: sessionSettings(), Cwd: r.Folder.Path, McpServers: r.tools()})
	if err != nil {
		return err
	}
	r.locked(func() {
		r.meter.begin(0)
		r.keep(session{Agent: r.info.Name, ID: made.SessionId})
	})
	return r.converse(ctx)
}

// blamesSession reports whether a resumed session may itself be what failed, as one
// that is gone or has grown too long does. It then fails before it has done anything.
func (r *run) blamesSession(ctx context.Context, err error) (blames bool) {
	r.locked(func() {
		limited, _ := r.limit(err)
		blames = err != nil && ctx.Err() == nil && !limited && !wantsSignIn(err) && !errors.Is(err, errUnfinished) && !r.transcript.acted && !r.Finished()
	})
	return blames
}

func (r *run) resume(ctx context.Context, earlier session) (err error) {
	r.locked(func() {
		r.session, r.replaying = earlier, true
		r.meter.begin(r.ways.costAtResume(earlier.Cost))
	})
	defer r.locked(func() { r.replaying = false })
	switch {
	case r.can.SessionCapabilities.Resume != nil:
		_, err = call[acp.ResumeSessionResponse](ctx, r.link, acp.AgentMethodSessionResume,
			acp.ResumeSessionRequest{Meta: sessionSettings(), SessionId: earlier.ID, Cwd: r.Folder.Path, McpServers: r.tools()})
	case r.can.LoadSession:
		_, err = call[acp.LoadSessionResponse](ctx, r.link, acp.AgentMethodSessionLoad,
			acp.LoadSessionRequest{Meta: sessionSettings(), SessionId: earlier.ID, Cwd: r.Folder.Path, McpServers: r.tools()})
	default:
		return errors.New("this agent resumes none")
	}
	if err == nil {
		r.locked(func() { r.transcript.line("! resumed the subject's session") })
	}
	return err
}

// keep stores the session for the next run.
func (r *run) keep(s session) {
	r.session = s
	note, _ := json.Marshal(s) // plain values always encode
	if err := r.Folder.SetNote(note); err != nil {
		r.transcript.line("! the session can't be kept for the next run: " + err.Error())
	}
}

func (r *run) tools() []acp.McpServer {
	if r.can.McpCapabilities.Http {
		return []acp.McpServer{{Http: &acp.McpServerHttpInline{Type: "http", Name: wire.ServerName, Url: r.ToolsURL, Headers: []acp.HttpHeader{}}}}
	}
	return []acp.McpServer{{Stdio: &acp.McpServerStdio{
		Name: wire.ServerName, Command: r.Relay[0], Args: r.Relay[1:], Env: []acp.EnvVariable{{Name: runtools.URLVariable, Value: r.ToolsURL}},
	}}}
}

// converse gives the agent its prompt, and one reminder.
func (r *run) converse(ctx context.Context) error {
	if mode := r.ways.askingMode; mode != "" {
		_, err := call[acp.SetSessionModeResponse](ctx, r.link, acp.AgentMethodSessionSetMode, acp.SetSessionModeRequest{SessionId: r.sessionID(), ModeId: mode})
		if err != nil {
			return err
		}
	}
	for i, words := range []string{prompt(r.Prompt, r.Claim), reminder} {
		if i > 0 {
			r.locked(func() { r.transcript.line("! the turn ended without finish, so the agent is reminded") })
		}
		why, err := r.turn(ctx, words)
		switch {
		case err != nil || r.Finished():
			return err
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case why == acp.StopReasonRefusal:
			return errRefusal
		}
	}
	return errUnfinished
}

func (r *run) sessionID() (id acp.SessionId) {
	r.locked(func() { id = r.session.ID })
	return id
}

func (r *run) turn(ctx context.Context, words string) (acp.StopReason, error) {
	id := r.sessionID()
	r.locked(func() { r.meter.prompted = true })
	patient, giveUp := context.WithCancelCause(context.Background())
	defer giveUp(nil)
	stop := func() {
		time.AfterFunc(cancelTime, func() { giveUp(context.Cause(ctx)) })
		_ = r.link.conn.SendNotification(patient, acp.AgentMethodSessionCancel, acp.CancelNotification{SessionId: id}) // it is ended either way
	}
	defer context.AfterFunc(ctx, stop)()
	answer, err := call[acp.PromptResponse](patient, r.link, acp.AgentMethodSessionPrompt, acp.PromptRequest{SessionId: id, Prompt: []acp.ContentBlock{acp.TextBlock(words)}})
	if errors.Is(err, errSilent) { // the turn may have cost much before that
		r.locked(func() { r.awaitedModel = len(r.transcript.calls) == 0 })
		go stop()
		<-patient.Done()
	}
	if answer.Usage != nil && !r.ways.countsLastStep {
		r.locked(func() { r.Used(r.meter.addTokens(*answer.Usage)) })
	}
	return answer.StopReason, err
}

// end closes the link, and says what err comes to.
func (r *run) end(ctx context.Context, err error) (o Outcome) {
	o.Exit = r.link.close()
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil && ctx.Err() == nil {
		o.Trouble = r.explain(err)
		o.Limited, o.Until = r.limit(err)
		r.transcript.line("! " + o.Trouble)
	}
	r.transcript.close()
	return o
}

func (r *run) update(u acp.SessionUpdate) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case u.UsageUpdate != nil:
		if cost := u.UsageUpdate.Cost; cost != nil && strings.EqualFold(cost.Currency, "USD") && r.meter.read(cost.Amount) {
			r.keep(session{r.session.Agent, r.session.ID, cost.Amount})
			r.Used(r.meter.usage())
		}
	case !r.replaying:
		r.transcript.add(u)
	}
}

func (r *run) stray(line []byte) {
	r.locked(func() { r.transcript.line("! not of the protocol: " + r.transcript.cut(string(line))) })
}

// Write takes the agent's standard error.
func (r *run) Write(p []byte) (int, error) {
	r.locked(func() { r.transcript.from(stderr, string(p)) })
	return len(p), nil
}
