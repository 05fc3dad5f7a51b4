package main

// These steps work on a subject that is new for each pass.
const (
	theSubject   = `"subject":"s$n"`
	bySubject    = " --endpoint $e --queue live --subject s$n"
	distantTime  = "2099-01-01T00:00:00Z"
	inTheSubject = live + `,` + theSubject
)

var (
	pushAbout = step{op: "push_todo", args: inTheSubject + `,"title":"Work"`, cli: "todo add Work" + bySubject, keep: "todo", note: "with a subject"}
	claimTurn = step{op: "claim_next", args: live, keep: "todo=todo.id lease=lease_token", note: "with a subject", shows: "s$n"}
	failTurn  = step{op: "fail", args: leased + `,"retry":false`, note: "with a subject"}
)

var waitingSteps = []step{
	{op: "list_todos", args: `"state":"waiting"`, cli: "todo list --state waiting", note: "waiting", shows: "PR #"},
	{op: "list_todos", args: `"state":"waiting","search":"absent"`, note: "waiting, searching in vain"},
	{op: "list_todos", args: `"subject":"$busy"`, cli: "todo list --subject $busy", note: "of a busy subject", shows: "PR #"},
	{op: "list_todos", args: `"subject":"$busy","state":"dead_letter"`, note: "of a busy subject, in vain"},
	{op: "list_todos", args: `"subject":"github:acme/api#1"`, note: "of an old subject, " + ownerOnly, shows: "PR #"},
	{op: "get_subject", args: `"subject":"$busy"`, cli: "subject show $busy", note: "a busy one", shows: "td_"},
	pushAbout, pushAbout,
	claimTurn,
	{op: "release", args: leased + `,"delay_seconds":3600`, cli: "todo release $todo --lease-token $lease --delay 1h", note: "for later"},
	{op: "retry_todo", args: theTodo, cli: "todo retry $todo", note: "ending a wait"},
	claimTurn, failTurn, claimTurn, failTurn,
	{op: "retry_todos", args: inTheSubject + `,"state":"dead_letter"`, cli: "todo retry --state dead_letter" + bySubject, note: "two at once", shows: "2"},
	claimTurn,
	{op: "complete", args: leased, note: "with a todo behind"},
	claimTurn, failTurn,
	{op: "cancel_todo", args: theTodo, cli: "todo cancel $todo", note: "dismissing"},
	{op: "push_todo", args: inTheSubject + `,"title":"Work","not_before":"` + distantTime + `"`, cli: "todo add Work --not-before " + distantTime + bySubject, note: "for later"},
	{op: "cancel_todos", args: inTheSubject + `,"state":"waiting"`, cli: "todo cancel --state waiting" + bySubject, note: "by subject", shows: "1"},
	{op: "cancel_todos", args: `"state":"waiting","search":"absent"`, note: "searching in vain", shows: `"count":0`},
}

const theSchedule = own + `,` + named

var scheduleSteps = []step{
	{op: "create_schedule", args: theSchedule + `,"schedule":"$weekly","title":"Work"`, cli: "schedule add n$n --schedule $weekly --title Work --endpoint $e"},
	{op: "list_schedules", args: own, cli: "schedule list --endpoint $e", shows: "n$n"},
	{op: "change_schedule", args: theSchedule + `,"priority":"low"`, cli: "schedule change n$n --priority low --endpoint $e"},
	{op: "delete_schedule", args: theSchedule, cli: "schedule delete n$n --endpoint $e"},
}
