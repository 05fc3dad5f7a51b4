package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// maxBytes bounds a schedule, both as typed and in its canonical form.
const maxBytes = 1024

// kind is what sets shifts and times apart in the grammar.
type kind struct {
	ranges  bool
	item    string
	example string
}

var (
	shiftKind = kind{true, "time range", "TZ=Europe/Berlin Mon-Fri 09:00-17:00"}
	timesKind = kind{false, "time", "TZ=Europe/Berlin Mon-Fri 09:00,17:00"}
)

type parsed struct {
	zone *time.Location
	set  minutes // never empty
	text string  // the canonical form
}

func parse(s string, k kind) (*parsed, error) {
	p := new(parsed)
	if err := p.read(s, k); err != nil {
		return nil, fmt.Errorf("%w; a valid example is %q", err, k.example)
	}
	return p, nil
}

var (
	dashRE = regexp.MustCompile(`(?i) *- *| +to +`)
	// A line that ends in a comma goes on. Were the next line a clause of its
	// own, its times would silently become daily.
	commaRE = regexp.MustCompile(`,\s*`)
	clockRE = regexp.MustCompile(`^(\d\d?):(\d\d)$`)
	ampmRE  = regexp.MustCompile(`(?i)\d *[ap]\.?m\b`)
)

func (p *parsed) read(s string, k kind) (err error) {
	if len(s) > maxBytes {
		return fmt.Errorf("longer than %d bytes", maxBytes)
	}
	if p.zone, s, err = cutZone(plain(s)); err != nil {
		return err
	}
	if ampmRE.MatchString(s) {
		return errors.New("am and pm are not supported: use the 24-hour clock")
	}
	s = commaRE.ReplaceAllString(dashRE.ReplaceAllString(s, "-"), " ")
	for clause := range strings.SplitSeq(strings.ReplaceAll(s, "\n", ";"), ";") {
		if words := strings.Fields(clause); len(words) > 0 {
			if err := p.clause(words, k); err != nil {
				return err
			}
		}
	}
	if p.set == (minutes{}) {
		return fmt.Errorf("no %s is given", k.item)
	}
	// The canonical form is what gets stored, so it must parse too.
	p.text = format(p.zone, &p.set, k)
	if len(p.text) > maxBytes {
		return fmt.Errorf("longer than %d bytes when written out day by day", maxBytes)
	}
	return nil
}

// plain undoes the typography that text picks up in documents and chats.
func plain(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n':
			return r
		case unicode.IsSpace(r):
			return ' '
		case unicode.Is(unicode.Pd, r), r == '−':
			return '-'
		}
		return r
	}, s)
}

// clause adds one clause: any days, then at least one time or range.
func (p *parsed) clause(words []string, k kind) error {
	var on days
	n := 0
	for ; n < len(words) && !startsWithDigit(words[n]); n++ {
		more, err := parseDays(words[n])
		if err != nil {
			return err
		}
		on |= more
	}
	if n == len(words) {
		return fmt.Errorf("no %s follows %.40q", k.item, words[n-1])
	}
	if n == 0 {
		on = daily
	}
	for _, word := range words[n:] {
		if _, err := parseDays(word); err == nil {
			return fmt.Errorf(`%.40q follows a time: put days first, and ";" between clauses`, word)
		}
		start, end, err := parseItem(word, k)
		if err != nil {
			return err
		}
		for d := range 7 {
			for m := start; on.has(d) && m < end; m++ {
				p.set[(d*day+m)%week] = true
			}
		}
	}
	return nil
}

func startsWithDigit(word string) bool { return '0' <= word[0] && word[0] <= '9' }

// parseItem returns the minutes that a time or a range covers, counted from
// the start of its day. A time covers one minute.
func parseItem(word string, k kind) (start, end int, err error) {
	from, to, isRange := strings.Cut(word, "-")
	if isRange && (from == "" || to == "") {
		return 0, 0, fmt.Errorf("%.40q needs a time on each side of the dash", word)
	}
	if start, err = parseClock(from); err != nil {
		return 0, 0, err
	}
	switch {
	case isRange && !k.ranges:
		return 0, 0, fmt.Errorf("%.40q is a range, but single times are needed", word)
	case !isRange && k.ranges:
		return 0, 0, fmt.Errorf("%q is a single time, but a range is needed", word)
	case start == day:
		return 0, 0, errors.New("24:00 can only end a range: a day starts at 00:00")
	case !isRange:
		return start, start + 1, nil
	}
	if end, err = parseClock(to); err != nil {
		return 0, 0, err
	}
	switch {
	case end == start:
		return 0, 0, fmt.Errorf("%q starts and ends at the same time: a whole day is 00:00-24:00", word)
	case end > start:
		return start, end, nil
	case len(to) == len("5:00") && end >= 60 && start < 13*60:
		// Whoever types 9:00-5:00 hardly means twenty hours.
		return 0, 0, fmt.Errorf("%q is ambiguous: end it with %s for the afternoon, or %s for the next morning",
			word, clock(end+12*60), clock(end))
	}
	return start, end + day, nil
}

// parseClock returns the minutes since midnight, up to and including 24:00.
func parseClock(s string) (int, error) {
	match := clockRE.FindStringSubmatch(s)
	if match == nil {
		return 0, fmt.Errorf("%.40q is not a time: write HH:MM on the 24-hour clock", s)
	}
	hour, _ := strconv.Atoi(match[1])
	minute, _ := strconv.Atoi(match[2])
	if minute > 59 || hour*60+minute > day {
		return 0, fmt.Errorf("%q is not a time of day: hours run from 00 to 23 and minutes from 00 to 59", s)
	}
	return hour*60 + minute, nil
}
