package main

import "context"

// suite is one group of measurements. It prints its own figures, and adds its
// verdicts to the bench.
type suite struct {
	name, about string
	run         func(*bench, context.Context) error
	// byName leaves it out of a run that names no suite.
	byName bool
}

var suites = []suite{
	{name: "ingest", about: "durable ingest over many connections", run: (*bench).measureIngest},
	{name: "single", about: "durable ingest over one connection", run: (*bench).measureSingle},
	{name: "wake", about: "request sent to hook received, also while other hooks hang", run: (*bench).measureWake},
	{name: "cycle", about: "ingest, claim with the payload and complete, over MCP", run: (*bench).measureCycle},
	{name: "subjects", about: "what subjects, debounce and waiting todos cost; see -parts and -spreads", run: (*bench).measureSubjects},
	{name: "logs", about: "ingest and the full cycle beside runs that flood their logs", run: (*bench).measureLogs},
	{name: "sink", about: "dead letter to sink", run: (*bench).measureSink},
	{name: "large", about: "ingest and claim with a million todos, and ingest while pruning or a digest runs", run: (*bench).measureLarge},
	{name: "start", about: "start to ready, idle memory and a CLI command", run: (*bench).measureStart},

	{name: "day", about: "the runs that a busy repository's day costs, beside the program webhook; see -seeds and -debounces", run: (*bench).measureDay, byName: true},
	{name: "command", about: "request sent to a confined command running, beside the program webhook", run: (*bench).measureCommand, byName: true},
	{name: "idle", about: "what 1,000 waiting workers cost", run: (*bench).measureIdle, byName: true},
	{name: "apply", about: "a set-up file of 100 endpoints, new and with no changes", run: (*bench).measureApply, byName: true},
	{name: "neighbor", about: "one owner's deliveries and claims beside another's worst load; see -strains", run: (*bench).measureNeighbor, byName: true},
	{name: "memory", about: "every bound filled at once, under a real memory cap", run: (*bench).measureMemory, byName: true},
	{name: "digest", about: "a digest over a long history", run: (*bench).measureDigests, byName: true},
	{name: "wide", about: "every route, verb, page and command, on a small and a large database", run: (*bench).measureWide, byName: true},
}
