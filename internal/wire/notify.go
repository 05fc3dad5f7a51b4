package wire

// NotifyInput is an agent's message to its owner.
type NotifyInput struct {
	EndpointRef
	Title    string `json:"title" doc:"The whole message. It is cut to one line of 120 characters."`
	Severity string `json:"severity,omitempty" enum:"low,normal,high" doc:"The default is normal. high may wake a person."`
	TodoID   string `json:"todo_id,omitempty" doc:"The todo that it is about, to link to."`
}

// Notified is the answer to a NotifyInput.
type Notified struct {
	Sinks int `json:"sinks" doc:"How many sinks will pass it on. With 0, nobody is told."`
}
