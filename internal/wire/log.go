package wire

const (
	// LogEnds is how many bytes of an attempt's output are kept from its start, and as many from its end.
	LogEnds = 2 << 20
	// MaxLogPart is the most bytes that one call writes or reads.
	MaxLogPart = 256 << 10
)

// LogInput is a part of an attempt's output. Sending it again changes nothing.
type LogInput struct {
	TodoRef
	LeaseToken string `json:"lease_token" doc:"From the claim. The attempt may have ended."`
	Offset     int    `json:"offset,omitempty" minimum:"0" maximum:"100000000000000" doc:"How many bytes of output came before this part, those that were left out included."`
	Data       []byte `json:"data,omitempty" doc:"At most 256 KiB, in base64."`
	Last       bool   `json:"last,omitempty" doc:"No more output follows."`
}
