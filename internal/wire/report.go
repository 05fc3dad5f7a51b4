package wire

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// The most bytes that the parts of a report may have.
const (
	MaxSummary  = 2 << 10
	maxArtifact = 2 << 10
	maxResult   = 64 << 10
)

// Report is what a worker says of its attempt.
type Report struct {
	Summary  string `json:"summary,omitempty" doc:"What happened, for the next attempt and for a person. At most 2 KiB."`
	Artifact string `json:"artifact,omitempty" doc:"Where the work is: an https URL, or mcp://cairn/<id>."`
	Usage    *Usage `json:"usage,omitempty" doc:"The attempt's total."`
}

var cairnHandle = regexp.MustCompile(`^mcp://cairn/[\w.-]+$`)

// Check refuses a report, or the result that goes with it, as the server would.
func (r Report) Check(result json.RawMessage) error {
	switch {
	case len(r.Summary) > MaxSummary:
		return fault.Invalid("summary", "has %d bytes, and may have %d; put the rest in result", len(r.Summary), MaxSummary)
	case len(result) > maxResult:
		return fault.Invalid("result", "has %d bytes, and may have %d; link to the rest with artifact", len(result), maxResult)
	case !Portable(result):
		return fault.Invalid("result", "may nest %d levels deep, and its numbers must fit a 64-bit float", MaxDepth)
	case r.Usage != nil && !r.Usage.Possible():
		return fault.Invalid("usage", "its numbers must not be negative, nor over a million dollars or a million million tokens")
	case r.Artifact == "":
		return nil
	case len(r.Artifact) <= maxArtifact && (cairnHandle.MatchString(r.Artifact) || isHTTPS(r.Artifact)):
		return nil
	}
	return fault.Invalid("artifact", "must be an https URL or mcp://cairn/<id>, of at most %d bytes", maxArtifact)
}

func isHTTPS(link string) bool {
	return text.IsLink(link) && strings.EqualFold(link[:len("https:")], "https:")
}
