package agent

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"
	"golang.org/x/mod/semver"

	"github.com/switchboard/switchboard/internal/wire"
)

// This file has all that is particular to the agents that the tests run. Settings go to
// every agent, since none has said who it is by then; the others pass over them.

// ways is how an agent behaves where the protocol leaves that open.
type ways struct {
	tested bool
	// askingMode is the session mode in which it asks for permission.
	askingMode acp.SessionModeId
	// costGoesOn is set if a resumed session's cost includes that of earlier processes.
	costGoesOn bool
	// silentAtLimit is set if it sits out a rate limit without a word.
	silentAtLimit bool
	// countsLastStep is set if a turn's tokens are only those of its last request, and so of no use.
	countsLastStep bool
	// echoesEdits is set if it makes an edit itself and then sends it to us too, as to an editor.
	echoesEdits bool
	// loadsAnyway is what it loads from its folder as it starts, although it is told not to.
	loadsAnyway []string
}

func waysOf(agent acp.Implementation) ways {
	switch agent.Name {
	case "@agentclientprotocol/claude-agent-acp":
		return ways{tested: true, askingMode: "default", costGoesOn: semver.Compare("v"+agent.Version, "v0.80.0") >= 0}
	case "OpenCode":
		return ways{tested: true, costGoesOn: true, silentAtLimit: true, countsLastStep: true, echoesEdits: true,
			loadsAnyway: []string{".opencode", "opencode.json", "opencode.jsonc"}}
	}
	return ways{}
}

func (w ways) costAtResume(earlier float64) float64 {
	if w.costGoesOn {
		return earlier
	}
	return 0
}

// claudeSettings leaves out the workspace's settings, hooks and MCP servers, and the tools
// that act without asking, or edit as the kind "other". A rule to ask outranks any rule of the user's that allows.
const claudeSettings = `{"options":{"settingSources":["user"],"allowDangerouslySkipPermissions":false,
	"tools":["Read","Glob","Grep","Edit","Write","Bash","WebFetch","WebSearch","Agent","Task","TodoWrite","Skill"],
	"settings":{"autoMemoryEnabled":false,"sandbox":{"autoAllowBashIfSandboxed":false},
		"permissions":{"ask":["Edit","Write","Bash","WebFetch","WebSearch"]}}}}`

func sessionSettings() acp.Meta { return acp.Meta{"claudeCode": json.RawMessage(claudeSettings)} }

const openCodeSettings = "OPENCODE_CONFIG_CONTENT"

// Environment returns env with what makes OpenCode ask, and load nothing from the workspace.
// Its language servers and formatters would run programs that it finds there. It passes on
// neither a subagent's requests for permission, which so wait for ever, nor a subagent's cost.
func (a *Agent) Environment(env []string) []string {
	ask := map[string]any{"edit": "ask", "external_directory": "ask", "task": "deny"}
	if slices.Contains(a.Allow, acp.ToolKindRead) || slices.Contains(a.Allow, acp.ToolKindExecute) {
		ask["external_directory"] = "allow" // it would ask as the kind "other"; an edit there still asks
	}
	if !slices.Contains(a.Allow, acp.ToolKindExecute) { // or else the user's own rules for commands stand
		ask["bash"] = "ask"
	}
	if !slices.Contains(a.Allow, acp.ToolKindFetch) {
		ask["webfetch"], ask["websearch"], ask["codesearch"] = "ask", "ask", "ask"
	}
	settings := map[string]any{}
	for _, entry := range env {
		if theirs, found := strings.CutPrefix(entry, openCodeSettings+"="); found {
			_ = json.Unmarshal([]byte(theirs), &settings)
		}
	}
	merge(settings, map[string]any{"lsp": false, "formatter": false, "permission": ask,
		// An agent's rules come after all others, and the last that matches wins. So it runs as one that only we describe.
		"default_agent": wire.ServerName, "agent": map[string]any{wire.ServerName: map[string]any{"mode": "primary", "permission": ask}},
		"experimental": map[string]any{"continue_loop_on_deny": true}}) // or else a refusal ends its turn
	encoded, _ := json.Marshal(settings) // it came as JSON
	return append(slices.Clip(env), openCodeSettings+"="+string(encoded), "OPENCODE_DISABLE_PROJECT_CONFIG=1", "OPENCODE_DISABLE_EXTERNAL_SKILLS=1")
}

func merge(into, from map[string]any) {
	for name, value := range from {
		inner, deep := value.(map[string]any)
		if existing, both := into[name].(map[string]any); deep && both {
			merge(existing, inner)
		} else {
			into[name] = value
		}
	}
}
