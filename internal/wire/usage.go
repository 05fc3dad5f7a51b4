package wire

import (
	"fmt"

	"github.com/switchboard/switchboard/internal/platform/money"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// Usage is what an attempt has used so far, or the sum for a todo.
type Usage struct {
	// CostUSD is nil if it is unknown, which is not the same as free.
	CostUSD      *float64 `json:"cost_usd,omitempty" minimum:"0" maximum:"1000000"`
	InputTokens  int      `json:"input_tokens,omitempty" minimum:"0" maximum:"1000000000000"`
	OutputTokens int      `json:"output_tokens,omitempty" minimum:"0" maximum:"1000000000000"`
}

// Cost puts the cost into words, and never gives an unknown one as zero.
func (u *Usage) Cost() string {
	if u == nil || u.CostUSD == nil {
		return "unknown"
	}
	return money.FromDollars(*u.CostUSD).String()
}

// Tokens puts the tokens into words, or is empty if none were reported.
func (u *Usage) Tokens() string {
	if u == nil || u.InputTokens+u.OutputTokens == 0 {
		return ""
	}
	return fmt.Sprintf("%d in, %d out", u.InputTokens, u.OutputTokens)
}

// CostOf puts into words the cost of a todo that has had these attempts. It is empty if there are none.
func CostOf(t Todo, attempts []Attempt) string {
	unknown := 0
	for _, a := range attempts {
		if a.Usage == nil || a.Usage.CostUSD == nil {
			unknown++
		}
	}
	switch {
	case len(attempts) == 0:
		return ""
	case unknown == 0 || t.Usage == nil || t.Usage.CostUSD == nil:
		return t.Usage.Cost()
	}
	return t.Usage.Cost() + ", and unknown for " + text.Plural(unknown, "attempt")
}

// Possible reports whether each number is in the range that its schema gives.
func (u Usage) Possible() bool {
	return (u.CostUSD == nil || *u.CostUSD >= 0 && *u.CostUSD <= 1e6) && min(u.InputTokens, u.OutputTokens) >= 0 && int64(max(u.InputTokens, u.OutputTokens)) <= 1e12
}
