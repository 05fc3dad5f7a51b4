package signature

import (
	"errors"
	"strconv"
	"time"
)

// Tolerance bounds both the replay of a captured message and the difference
// between two clocks.
const Tolerance = 5 * time.Minute

var (
	errNotUnixTime = errors.New("the timestamp is not a Unix time in seconds; check how the sender signs")
	errOld         = errors.New("the timestamp is too old; check the sender's clock and this server's, then have the sender send it again")
	errAhead       = errors.New("the timestamp is more than 5 minutes ahead; check the sender's clock and this server's, and the timestamp's unit")
)

// CheckAge refuses a message sent more than maxAge ago, or further ahead than
// Tolerance. sent is in Unix seconds.
func CheckAge(sent int64, now time.Time, maxAge time.Duration) error {
	switch {
	case sent < now.Add(-maxAge).Unix():
		return errOld
	case sent > now.Add(Tolerance).Unix():
		return errAhead
	}
	return nil
}

// CheckTimestamp refuses a header's Unix time unless it is within Tolerance of now.
func CheckTimestamp(timestamp string, now time.Time) error {
	sent, err := strconv.ParseInt(timestamp, 10, 64)
	if err != nil {
		return errNotUnixTime
	}
	return CheckAge(sent, now, Tolerance)
}
