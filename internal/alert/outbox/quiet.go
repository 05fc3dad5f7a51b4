package outbox

import (
	"context"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/schedule"
)

// setQuiet checks the quiet hours that in gives, and puts them in their one stored form.
func (s *Sink) setQuiet(in SinkInput, now time.Time) error {
	if in.QuietExcept != nil {
		s.QuietExcept = sink.Severity(strings.ToLower(strings.TrimSpace(*in.QuietExcept)))
		if s.QuietExcept != "" && s.QuietExcept.Rank() < 0 {
			return fault.Invalid("quiet_except", "must be low, normal or high, or empty to hold everything")
		}
	}
	if in.QuietHours == nil {
		return nil
	}
	if strings.TrimSpace(*in.QuietHours) == "" {
		s.QuietHours = ""
		return nil
	}
	hours, err := schedule.ParseShift(*in.QuietHours)
	if err != nil {
		return fault.Invalid("quiet_hours", "%v", err)
	}
	if _, edge := hours.At(now); edge.IsZero() {
		return fault.Invalid("quiet_hours", "cover the whole week, so what they hold would never be sent; disable the sink, or give its subscription a min_severity")
	}
	s.QuietHours = hours.String()
	return nil
}

// quietAt returns the lowest rank that the sink may be sent at now. If that is
// above 0, the rest is held until the time returned.
func (s *Sink) quietAt(now time.Time) (leastRank int, until time.Time) {
	if s.QuietHours == "" || s.QuietExcept == sink.Low || !s.Enabled {
		return 0, time.Time{}
	}
	hours, err := schedule.ParseShift(s.QuietHours)
	if err != nil { // as for a zone that this machine lacks; a message at night is better than none
		return 0, time.Time{}
	}
	in, edge := hours.At(now)
	switch {
	case !in:
		return 0, time.Time{}
	case s.QuietExcept == "":
		return len(sink.Severities), edge
	}
	return s.QuietExcept.Rank(), edge
}

// hold defers what is due and must wait for the end of quiet hours, and returns the lowest
// rank that need not. A digest only waits, so that it goes whole. The wait is no part of a
// row's day of retries.
func (b *backlog) hold(now time.Time) (leastRank int) {
	leastRank, until := b.sink.quietAt(now)
	if leastRank > 0 {
		b.rows(dueOf+` AND severity < $3`, now, leastRank).
			update(`quiet = TRUE, held = `+budgeted+`, due_at = $4, failing_since = failing_since + $4 - $2`, until)
	}
	return leastRank
}

// Quiet is a sink that is in its quiet hours.
type Quiet struct {
	Sink   string        `json:"sink" doc:"The sink's name."`
	Until  time.Time     `json:"until"`
	Except sink.Severity `json:"except,omitempty" doc:"This severity and above is still sent."`
	Held   int           `json:"held" doc:"How many events wait."`
}

// Quiet returns the owner's sinks that are in their quiet hours.
func (n *Outbox) Quiet(ctx context.Context, ownerID string) (quiet []Quiet, err error) {
	now := db.Now(n.Clock)
	sinks, err := sinksOf(ctx, n.DB, ownerID)
	for _, s := range sinks {
		leastRank, until := s.quietAt(now)
		if leastRank == 0 {
			continue
		}
		// By severity and not by the rows' mark, which a sink that rests has yet to give them.
		held, err := db.Value[int](ctx, n.DB, `SELECT COALESCE(SUM(count), 0) FROM notifications WHERE `+pendingOf+`severity < $2`, s.ID, leastRank)
		if err != nil {
			return nil, err
		}
		quiet = append(quiet, Quiet{s.Name, until, s.QuietExcept, held})
	}
	return quiet, err
}
