package runtools

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/wire"
)

// The outcomes that an agent can give.
const (
	Done   = "done"
	Failed = "failed"
	Later  = "later"
)

// Finish is how an agent says that its run went.
type Finish struct {
	Outcome      string      `json:"outcome"`
	Summary      string      `json:"summary"`
	Artifact     string      `json:"artifact"`
	DelaySeconds json.Number `json:"delay_seconds"`
}

var finishTool = protocol.NewToolWithRawSchema("finish", "Say how the todo went. Call it once, as your last step: nothing else ends the todo.",
	json.RawMessage(`{"type":"object","required":["outcome","summary"],"properties":{`+
		`"outcome":{"type":"string","enum":["done","failed","later"],"description":"done only if the work is done. later asks for another run, at no cost in attempts."},`+
		`"summary":{"type":"string","description":"What you did, or what stopped you, in a few lines."},`+
		`"artifact":{"type":"string","description":"The https URL of the work."},`+
		`"delay_seconds":{"type":"integer","minimum":1,"maximum":86400,"description":"With later: how long to wait."}}}`))

// Finished returns the agent's last word, or nil. The worker reports it once the agent
// is gone, so that the subject's next run never starts beside this one.
func (r *Run) Finished() *Finish { return r.finished.Load() }

func (r *Run) finish(_ context.Context, arguments []byte) ([]byte, error) {
	var f Finish
	if err := json.Unmarshal(arguments, &f); err != nil {
		return nil, fault.New(fault.InvalidArgument, "%v", err)
	}
	f.Outcome, f.Artifact = strings.ToLower(strings.TrimSpace(f.Outcome)), strings.TrimSpace(r.Mask(f.Artifact))
	f.Summary = strings.TrimSpace(r.Mask(f.Summary))
	switch {
	case !slices.Contains([]string{Done, Failed, Later}, f.Outcome):
		return nil, fault.Invalid("outcome", "must be done, failed or later")
	case f.Summary == "":
		return nil, fault.Invalid("summary", "is required")
	}
	if err := (wire.Report{Artifact: f.Artifact}).Check(nil); err != nil {
		return nil, err
	}
	r.finished.Store(&f)
	return []byte(`{"finished":true}`), nil
}
