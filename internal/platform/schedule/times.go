package schedule

import "time"

// Times is a weekly set of local times.
type Times struct {
	text  string
	marks marks
}

// ParseTimes parses times such as "TZ=America/New_York Mon-Fri 09:00,17:00".
// An error names the cause and shows valid times, but names no field.
func ParseTimes(s string) (*Times, error) {
	p, err := parse(s, timesKind)
	if err != nil {
		return nil, err
	}
	times := &Times{text: p.text, marks: marks{zone: p.zone}}
	for m := range week {
		if p.set.has(m) {
			times.marks.at = append(times.marks.at, m)
		}
	}
	return times, nil
}

// String returns the canonical form, which parses to the same times.
func (t *Times) String() string { return t.text }

// Zone is the one that the times are in.
func (t *Times) Zone() *time.Location { return t.marks.zone }

// Next returns the first scheduled instant strictly after the given one, in
// UTC. Times that daylight saving moves onto the same instant count as one.
func (t *Times) Next(after time.Time) time.Time {
	_, at := t.marks.next(after)
	return at
}
