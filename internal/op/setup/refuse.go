package setup

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

// refuse lists an operation's refusal as a mistake in the file, and returns its field.
// Any other error stops the run.
func (r *run) refuse(t *thing, err error) (field string) {
	refusal, ok := errors.AsType[*fault.Error](err)
	if !ok || refusal.Status() >= 500 && r.planned == nil && refusal.Cause != nil {
		r.err = err
		return ""
	}
	if r.planned != nil {
		r.err = err
	}
	message := refusal.Message
	for _, w := range r.have.of(webhooks) { // a rehearsal's ids would mean nothing
		message = strings.ReplaceAll(message, "the webhook "+w.id, "the webhook "+w.fullName())
	}
	switch {
	case t.path == "":
		r.file.Note("", "--prune can't remove the %s %s: %s", t.kind.name, t.fullName(), message)
	case !r.followsFromAnother(t, refusal):
		r.file.Note(strings.TrimSuffix(t.path+"."+refusal.Field, "."), "%s %s: %s", t.kind.name, t.fullName(), message)
	}
	return refusal.Field
}

// followsFromAnother reports whether a refusal comes of a mistake that is listed:
// in the same field, in its endpoint's queues, or in a thing that it names.
func (r *run) followsFromAnother(t *thing, refusal *fault.Error) bool {
	if refusal.Field != "" && r.file.Faulted(t.path+"."+refusal.Field) ||
		t.on != nil && strings.Contains(refusal.Field, "queue") && r.file.Faulted(t.on.path+".queues") {
		return true
	}
	if refusal.Code != fault.NotFound && !strings.HasSuffix(refusal.Field, ".notify") {
		return false
	}
	written := strings.ToLower(string(encode(t.fields)))
	return slices.ContainsFunc(r.unmade, func(other *thing) bool {
		return strings.Contains(written, strings.ToLower(string(encode(other.fullName()))))
	})
}

// setAside takes a refused field out of a rehearsal's call, so that the next try shows what
// else is wrong. Where the call can't do without it, something harmless takes its place.
func setAside(args fields, field string) bool {
	var index int
	var rules []json.RawMessage
	if _, err := fmt.Sscanf(field, "rules[%d]", &index); err == nil && json.Unmarshal(args["rules"], &rules) == nil && index < len(rules) {
		rules[index] = fmt.Appendf(nil, `{"id":"set-aside-%d","expr":"false","action":{"drop":true}}`, index)
		args["rules"] = encode(rules)
		return true
	}
	field = root(field)
	if field == "trusted_actors" {
		args[field] = json.RawMessage(`{"allow_all":true}`)
		return true
	}
	given := args[field] != nil && field != "name"
	delete(args, field)
	return given
}
