package worker

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

const longestDelay = 24 * time.Hour

// report is what a command or an agent says of its run.
type report struct {
	wire.Report
	result json.RawMessage
	// delay is 0 if none was asked for.
	delay time.Duration
}

// parseReport reads a report file. A field that the server would refuse is left out and named
// in the error, and the rest stands: a slip in a report must not have finished work run again.
// Each text is masked before it is cut or checked, since that can change what the server takes.
func parseReport(file string, mask func(string) string) (r report, problems error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal([]byte(file), &fields); err != nil && file != "" {
		return r, fmt.Errorf("it is not one JSON object of at most 4 MiB: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if string(fields[name]) == "null" {
			continue
		}
		with := r
		err := with.set(strings.ToLower(strings.TrimSpace(name)), fields[name], mask)
		if err == nil {
			err = with.Check(with.result)
		} else {
			err = fmt.Errorf("%s: %w", text.Line(name, 40), err)
		}
		if err == nil {
			r = with
		}
		problems = errors.Join(problems, err)
	}
	return r, problems
}

func (r *report) set(name string, value json.RawMessage, mask func(string) string) (err error) {
	switch name {
	case "summary":
		err = json.Unmarshal(value, &r.Summary)
		r.Summary = text.Cut(strings.TrimSpace(mask(text.Clean(r.Summary))), wire.MaxSummary)
	case "artifact":
		err = json.Unmarshal(value, &r.Artifact)
		r.Artifact = strings.TrimSpace(mask(r.Artifact))
	case "result":
		r.result = json.RawMessage(mask(string(value)))
		if !json.Valid(r.result) {
			err = errors.New("holds a secret outside a string")
		}
	case "usage":
		r.Usage, err = parseUsage(value)
	case "delay_seconds":
		var seconds json.Number
		err = json.Unmarshal(value, &seconds)
		r.delay = delayOf(seconds)
	default:
		err = errors.New("unknown field; the fields are summary, artifact, result, usage and delay_seconds")
	}
	return err
}

// parseUsage takes numbers in quotes too, as a shell script may well write them.
func parseUsage(value json.RawMessage) (*wire.Usage, error) {
	var given struct {
		Cost   json.Number `json:"cost_usd"`
		Input  json.Number `json:"input_tokens"`
		Output json.Number `json:"output_tokens"`
	}
	err := json.Unmarshal(value, &given)
	usage := wire.Usage{InputTokens: int(number(given.Input)), OutputTokens: int(number(given.Output))}
	if given.Cost != "" {
		usage.CostUSD = new(number(given.Cost))
	}
	if err == nil && usage == (wire.Usage{}) && given.Input+given.Output == "" {
		err = errors.New("has none of cost_usd, input_tokens and output_tokens")
	}
	return &usage, err
}

// number is 0 for none. It stays where a conversion to an integer is defined.
func number(n json.Number) float64 {
	f, _ := strconv.ParseFloat(n.String(), 64)
	return max(min(f, 1<<53), -1<<53)
}

// delayOf brings a wait into the range that the server takes, or returns 0 for none.
func delayOf(seconds json.Number) time.Duration {
	return time.Duration(math.Ceil(max(min(number(seconds), longestDelay.Seconds()), 0))) * time.Second
}
