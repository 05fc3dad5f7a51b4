package wire

// Usage is what an attempt has used so far, or the sum for a todo.
type Usage struct {
	// CostUSD is nil if it is unknown, which is not the same as free.
	CostUSD      *float64 `json:"cost_usd,omitempty" minimum:"0" maximum:"1000000"`
	InputTokens  int      `json:"input_tokens,omitempty" minimum:"0" maximum:"1000000000000"`
	OutputTokens int      `json:"output_tokens,omitempty" minimum:"0" maximum:"1000000000000"`
}
