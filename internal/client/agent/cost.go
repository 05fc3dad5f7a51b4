package agent

import (
	"github.com/coder/acp-go-sdk"

	"github.com/switchboard/switchboard/internal/wire"
)

// meter works out a run's usage. Agents report the cost of a whole session, and differ on
// whether that of a resumed one starts from zero. Where it can't be told, this counts the larger.
type meter struct {
	// prompted is set once the session has had this run's prompt.
	prompted bool
	// start is the part of the session's cost that earlier runs had.
	start float64
	// spent is this run's cost in the session, and abandoned its cost in one that it gave up.
	spent, abandoned float64
	known            bool

	inputTokens, outputTokens int
}

// begin moves on to a session whose readings are expected to start from the given cost.
func (m *meter) begin(start float64) {
	m.prompted, m.start, m.spent, m.abandoned = false, start, 0, m.abandoned+m.spent
}

// read takes a session's cost, and reports whether it counts for the run.
func (m *meter) read(cost float64) bool {
	if !m.prompted {
		m.start = cost
		return false
	}
	if cost < m.start { // so it did start from zero
		m.start = 0
	}
	m.spent, m.known = max(m.spent, cost-m.start), true
	return true
}

// addTokens takes those of one turn. Input that came from a cache, or went into one, is input too.
func (m *meter) addTokens(u acp.Usage) wire.Usage {
	count := func(n *int64) int {
		if n == nil {
			return 0
		}
		return int(max(*n, 0))
	}
	m.inputTokens += count(&u.InputTokens) + count(u.CachedReadTokens) + count(u.CachedWriteTokens)
	m.outputTokens += count(&u.OutputTokens)
	return m.usage()
}

func (m *meter) usage() wire.Usage {
	usage := wire.Usage{InputTokens: m.inputTokens, OutputTokens: m.outputTokens}
	if m.known {
		usage.CostUSD = new(m.abandoned + m.spent)
	}
	return usage
}
