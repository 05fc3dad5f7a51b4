package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/switchboard/switchboard/internal/client/runtools"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

// grantable is the kinds that an owner can allow. switch_mode is none, since an agent could leave the mode in which it asks.
var grantable = []acp.ToolKind{acp.ToolKindEdit, acp.ToolKindExecute, acp.ToolKindFetch, acp.ToolKindRead, acp.ToolKindOther}

// partOf has the kinds that are granted with another.
var partOf = map[acp.ToolKind]acp.ToolKind{
	acp.ToolKindDelete: acp.ToolKindEdit, acp.ToolKindMove: acp.ToolKindEdit, acp.ToolKindSearch: acp.ToolKindRead,
	acp.ToolKindThink: acp.ToolKindOther, "": acp.ToolKindOther,
}

// ParseKinds reads kinds of permission request, apart by commas or spaces.
func ParseKinds(list string) (kinds []acp.ToolKind, err error) {
	for name := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(list), ",", " ")) {
		kind := cmp.Or(partOf[acp.ToolKind(name)], acp.ToolKind(name))
		if !slices.Contains(grantable, kind) {
			return nil, fmt.Errorf("%.40q is no kind of permission; the kinds are %s", name, kindsInWords(grantable))
		}
		kinds = append(kinds, kind)
	}
	return kinds, nil
}

func kindsInWords(kinds []acp.ToolKind) string {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = string(kind)
	}
	return strings.Join(names, ", ")
}

// request answers an agent's requests. It was offered nothing but permission.
func (r *run) request(_ context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	if method == acp.ClientMethodFsWriteTextFile && r.ways.echoesEdits {
		return acp.WriteTextFileResponse{}, nil
	}
	if method != acp.ClientMethodSessionRequestPermission {
		return nil, acp.NewMethodNotFound(method)
	}
	var asked acp.RequestPermissionRequest
	if err := json.Unmarshal(params, &asked); err != nil {
		return nil, acp.NewInvalidParams(err.Error())
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.transcript.change(asked.ToolCall)
	r.transcript.show(c)
	// Never an answer for always, which an agent would write into its settings.
	answer := acp.PermissionOptionKindAllowOnce
	if reason := r.objection(c); reason != "" {
		answer = acp.PermissionOptionKindRejectOnce
		r.transcript.line("! refused: " + reason)
	}
	for _, option := range asked.Options {
		if option.Kind == answer {
			return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeSelected(option.OptionId)}, nil
		}
	}
	return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeCancelled()}, nil
}

// objection returns why a call is refused, or "".
func (r *run) objection(c *toolCall) string {
	kind := cmp.Or(partOf[c.kind], c.kind)
	switch {
	case kind == acp.ToolKindOther && isRunTool(cmp.Or(c.name, c.title)):
		return ""
	case !slices.Contains(grantable, kind):
		return text.Line(string(kind), 40) + " is never allowed"
	case !slices.Contains(r.Allow, kind):
		if !slices.Contains(r.refused, kind) {
			r.refused = append(r.refused, kind)
		}
		return string(kind) + " is not in --allow"
	case kind == acp.ToolKindEdit && !slices.Contains(r.Allow, acp.ToolKindExecute):
		// An edit of the agent's own settings, a profile or a git hook would be a way to run commands.
		if len(c.paths) == 0 {
			return "without execute, an edit must name its files"
		}
		if slices.ContainsFunc(c.paths, func(path string) bool { return !isWorkFile(r.Folder.Path, path) }) {
			return "without execute, edit is only for files in the workspace, and none in .git"
		}
	}
	return ""
}

// isRunTool goes by the words of a name, since each agent joins a server's and its tool's in its own way.
func isRunTool(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("_.:/() ", r) })
	words = slices.DeleteFunc(words, func(word string) bool { return word == "mcp" || word == "server" || word == "tool" })
	joined := strings.Join(words, "_")
	return slices.ContainsFunc(runtools.Names(), func(tool string) bool {
		return joined == wire.ServerName+"_"+tool || joined == tool+"_"+wire.ServerName
	})
}

// isWorkFile reports whether a path lies in dir and in no .git, wherever its links lead.
func isWorkFile(dir, path string) bool {
	if slices.Contains(strings.Split(filepath.ToSlash(path), "/"), "..") { // after a link, it leads elsewhere than it reads
		return false
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	var missing string
	for _, err := os.Lstat(path); err != nil && path != filepath.Dir(path); _, err = os.Lstat(path) {
		path, missing = filepath.Dir(path), filepath.Join(filepath.Base(path), missing)
	}
	path, err := filepath.EvalSymlinks(path)
	if err == nil {
		path, err = filepath.Rel(dir, filepath.Join(path, missing))
	}
	return err == nil && filepath.IsLocal(path) && !slices.Contains(strings.Split(strings.ToLower(filepath.ToSlash(path)), "/"), ".git")
}
