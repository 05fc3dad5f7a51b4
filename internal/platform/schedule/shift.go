package schedule

import "time"

// Shift is a weekly set of local time ranges. A range includes its start and
// not its end, and one that passes midnight belongs to the day on which it starts.
type Shift struct {
	text   string
	edges  marks // starts and ends in turn; none if the shift never ends
	starts int   // the index of the first start in edges, 0 or 1
}

// ParseShift parses a shift such as "TZ=Europe/Berlin Mon-Fri 09:00-12:00; Sat 22:00-02:00".
// An error names the cause and shows a valid shift, but names no field.
func ParseShift(s string) (*Shift, error) {
	p, err := parse(s, shiftKind)
	if err != nil {
		return nil, err
	}
	shift := &Shift{text: p.text, edges: marks{zone: p.zone}}
	for m := range week {
		if p.set.has(m) != p.set.has(m-1) {
			shift.edges.at = append(shift.edges.at, m)
		}
	}
	if p.set.has(-1) {
		shift.starts = 1 // The week begins inside a range, so an end comes first.
	}
	return shift, nil
}

// String returns the canonical form, which parses to the same shift.
func (s *Shift) String() string { return s.text }

// At reports whether t is inside the shift, and the first instant after t at
// which that changes, in UTC. The edge is zero if it never changes.
func (s *Shift) At(t time.Time) (in bool, edge time.Time) {
	if len(s.edges.at) == 0 {
		return true, time.Time{}
	}
	i, edge := s.edges.next(t)
	in = i%2 != s.starts
	// A range or a break that daylight saving skips whole has both its edges
	// at one instant, at which nothing changes.
	for {
		j, later := s.edges.next(edge)
		if j%2 != i%2 {
			return in, edge
		}
		edge = later
	}
}
