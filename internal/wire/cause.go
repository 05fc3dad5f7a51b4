package wire

// Cause is why a todo waits, became a dead letter, or was canceled.
type Cause string

// What a waiting todo waits for.
const (
	ForSubject Cause = "subject"
	Debounce   Cause = "debounce"
	Postponed  Cause = "postponed"
	Scheduled  Cause = "scheduled"
	SubjectCap Cause = "subject_cap"
)

// The ways to a dead letter.
const (
	AttemptsExhausted Cause = "attempts_exhausted"
	FailedForGood     Cause = "failed_for_good"
	LeaseExpired      Cause = "lease_expired"
	EndpointRevoked   Cause = "endpoint_revoked"
	PayloadDamaged    Cause = "payload_damaged"
	PostponedTooLong  Cause = "postponed_too_long"
)

// The causes of a canceled todo. Open work that its owner cancels has none.
const (
	// Superseded is for a todo whose place a later delivery took.
	Superseded Cause = "superseded"
	// Withdrawn is for one that a later delivery called off.
	Withdrawn Cause = "withdrawn"
	// Dismissed is for a dead letter that its owner gave up on.
	Dismissed Cause = "dismissed"
)

var waits = map[Cause]string{
	ForSubject: "its turn, behind other work on its subject",
	Debounce:   "its subject to go quiet",
	Postponed:  "the time that its worker asked for",
	Scheduled:  "its start time",
	SubjectCap: "room under its endpoint's cap for one subject",
}

// WaitsFor goes on from "It waits for". It is empty unless the todo is waiting.
func (t Todo) WaitsFor() string {
	if t.Cause == SubjectCap && t.NotBefore.IsZero() {
		return "its owner to retry it, since its subject has stayed at its cap for three hours"
	}
	return waits[t.Cause]
}

var manyWait = map[Cause]string{
	ForSubject: "behind other work on the same subject",
	Debounce:   "for the subject to go quiet",
	Postponed:  "at the worker's request",
	Scheduled:  "for a start time",
	SubjectCap: "under the cap for one subject",
}

// Waits goes on from a count, as in "3 waiting".
func (c Cause) Waits() string { return manyWait[c] }
