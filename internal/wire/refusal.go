package wire

// RefusalKey is the member of a refused tool call's _meta that has the refusal's
// code, field and detail, so that a program need not read them from its text.
const RefusalKey = "switchboard/refusal"
